#include "ingest/readers/edge_reader.h"

#include <algorithm>
#include <atomic>

#include "absl/strings/match.h"
#include "ingest/readers/edge_roles.h"
#include "ingest/tables/parts.h"

namespace khop {
namespace {

// One end of a block's edges. `rows` is empty while its ids may still add vertices.
struct End {
  IdCells ids;
  std::vector<InputRow> rows;

  bool IsUnknown(size_t i) const { return !rows.empty() && rows[i] == kNoRow; }
};

// Adds the attributes in a table that has a row for each edge, and nothing else.
absl::Status ReadSideTable(const Paths& files, Role AttributeRoles::* role,
                           const EdgeSource& source, size_t edges, const ReadContext& context,
                           Attributes& attributes) {
  if (files.empty()) return absl::OkStatus();
  AttributeColumns columns(source);
  PartLedger ledger;
  std::optional<EdgeRoles> found;
  const TableOptions options{
      .text = source, .shape = ArrayShape::kVectors, .keep_empty_rows = true};
  const auto begin = [&](const TableInfo& info) -> absl::StatusOr<Convert> {
    Roles roles(info);
    Role& wanted = found.emplace(source, "", "").*role;
    if (!roles.FreeNamed(found->source.usual).empty() || info.matrix_size) {
      return Invalid(info.name,
                     " names the edges' ends, but would be matched by row; give it as --edges");
    }
    if (!wanted.takes_many && roles.Free().size() != 1)
      return Invalid(info.name, " should have one column");
    roles.Give(wanted, roles.Free());
    KHOP_RETURN_IF_ERROR(ledger.Enter(info, roles, context.notes));
    return [&](const Block& block) { return columns.Convert(block, *found); };
  };
  KHOP_RETURN_IF_ERROR(ScanTable(files, options, context.observer, begin));
  if (columns.rows() != edges) {
    return Invalid(files[0].native(), " has ", Counted(columns.rows(), "row"), " for ",
                   Counted(edges, "edge"));
  }
  std::move(columns).MoveTo(attributes, RowChoice(edges));
  return absl::OkStatus();
}

class EdgeReader {
 public:
  EdgeReader(const EdgeSource& source, VertexIds& from, VertexIds& to, const ReadContext& context)
      : source_(source),
        from_(from),
        to_(to),
        context_(context),
        columns_(source),
        edges_{source.name, source.source_type, source.destination_type} {}

  absl::StatusOr<InputEdges> Read() && {
    EdgeRoles guessed(source_, from_.type, to_.type);
    const TableOptions options{
        .text = source_,
        .shape = ArrayShape::kPairs,
        .is_column_name = NamesOneOf(guessed.All()),
        .is_id = [this](std::string_view id) { return from_.map.Has(id) || to_.map.Has(id); }};
    KHOP_RETURN_IF_ERROR(ScanTable(source_.files, options, context_.observer,
                                   std::bind_front(&EdgeReader::Begin, this)));
    const size_t count = edges_.sources.size();
    if (promised_ && *promised_ != count)
      return Invalid(name(), " promises ", *promised_, " entries and has ", count);
    dropped_.Report(name(), "edge", context_.notes);
    Attributes attributes;
    std::move(columns_).MoveTo(attributes, RowChoice(count));
    if ((!attributes.weights.empty() && !source_.weight_files.empty()) ||
        (!attributes.times.empty() && !source_.time_files.empty())) {
      return Invalid(
          name(),
          " has weights or times, and so has another file; pass --weight none or --time none");
    }
    for (const auto& [files, role] : {std::pair(&source_.feature_files, &AttributeRoles::features),
                                      {&source_.weight_files, &AttributeRoles::weight},
                                      {&source_.time_files, &AttributeRoles::time}}) {
      KHOP_RETURN_IF_ERROR(ReadSideTable(*files, role, source_, count, context_, attributes));
    }
    KHOP_RETURN_IF_ERROR(ReviewTimes(source_, attributes.times, context_.notes));
    edges_.attributes = std::make_shared<Attributes>(std::move(attributes));
    KHOP_ASSIGN_OR_RETURN(edges_.undirected, IsUndirected());
    return std::move(edges_);
  }

 private:
  const std::string& name() const { return source_.files.front().native(); }

  absl::StatusOr<Convert> Begin(const TableInfo& info) {
    if (info.bipartite && &from_ == &to_) {
      return Invalid(info.name,
                     " joins two kinds of vertex, each with ids of its own; list them in a schema");
    }
    if (info.undirected && stated_undirected_ && info.undirected != stated_undirected_) {
      return Invalid(info.name, " and ", name(), " differ in whether they are directed");
    }
    if (info.undirected) stated_undirected_ = info.undirected;
    if (info.matrix_size) promised_ = promised_.value_or(0) + (*info.matrix_size)[2];
    is_graph_learn_ = !info.types.empty();
    Roles roles(info);
    KHOP_RETURN_IF_ERROR(roles_.emplace(source_, from_.type, to_.type).Find(info, roles));
    KHOP_RETURN_IF_ERROR(ledger_.Enter(info, roles, context_.notes));
    type_columns_ = roles.FreeNamed({"type"});
    return std::bind_front(&EdgeReader::ConvertBlock, this);
  }

  absl::StatusOr<End> ReadEnd(const Block& block, const Role& role, const VertexIds& type) const {
    End end;
    KHOP_ASSIGN_OR_RETURN(
        end.ids, IdCells::Read(block, role.columns[0], type.map.type(), source_.drop_empty_ids));
    if (!type.Grows(source_.unknown_ids)) end.rows = type.map.Find(end.ids);
    return end;
  }

  absl::StatusOr<Commit> ConvertBlock(const Block& block) {
    for (const size_t column : type_columns_) {
      const auto is_undirected = [](std::string_view text) {
        return absl::EqualsIgnoreCase(text, "undirected");
      };
      const absl::StatusOr<Cells> cells = block.Read(column);
      if (cells.ok() && std::ranges::any_of(cells->texts, is_undirected))
        has_undirected_type_ = true;
    }
    KHOP_ASSIGN_OR_RETURN(End from, ReadEnd(block, roles_->source, from_));
    KHOP_ASSIGN_OR_RETURN(End to, ReadEnd(block, roles_->destination, to_));
    KHOP_ASSIGN_OR_RETURN(Commit add_attributes, columns_.Convert(block, *roles_));
    return [this, from = std::move(from), to = std::move(to),
            add_attributes = std::move(add_attributes)]() mutable {
      KHOP_RETURN_IF_ERROR(Append(from, to));
      return add_attributes();
    };
  }

  // Row by row, so that the vertices' order does not depend on where blocks end.
  absl::Status Append(End& from, End& to) {
    InputRow* const sources = edges_.sources.extend(from.ids.size());
    InputRow* const destinations = edges_.destinations.extend(to.ids.size());
    for (size_t i = 0; i < from.ids.size(); ++i) {
      const bool lacks_id = from.ids.IsEmpty(i) || to.ids.IsEmpty(i);
      if (lacks_id || from.IsUnknown(i) || to.IsUnknown(i)) [[unlikely]] {
        if (!lacks_id && source_.unknown_ids == IfUnknown::kError) {
          return from.IsUnknown(i) ? from_.Unknown(from.ids, i) : to_.Unknown(to.ids, i);
        }
        ++(lacks_id ? dropped_.without_id : dropped_.unknown);
        sources[i] = destinations[i] = kNoRow;
        continue;
      }
      sources[i] = from.rows.empty() ? from_.map.Add(from.ids, i) : from.rows[i];
      destinations[i] = to.rows.empty() ? to_.map.Add(to.ids, i) : to.rows[i];
    }
    KHOP_RETURN_IF_ERROR(from_.map.status());
    return to_.map.status();
  }

  // How many edges run from a lower id to a higher, if none runs the other way.
  size_t CountIfAllRise(std::span<const InputRow> from, std::span<const InputRow> to) const {
    for (const bool by_length : {false, true}) {
      size_t count = 0;
      size_t i = 0;
      for (; i < from.size() && (from[i] == to[i] || from_.map.IsBefore(from[i], to[i], by_length));
           ++i) {
        count += from[i] == to[i] ? 0 : 1;
      }
      if (i == from.size()) return count;
    }
    return 0;
  }

  absl::StatusOr<bool> IsUndirected() const {
    // Fewer edges often run downwards by chance, and people list pairs upwards.
    constexpr size_t kTellingDownwards = 100;
    const std::optional<bool> stated = source_.undirected ? source_.undirected : stated_undirected_;
    if (is_graph_learn_ && stated != true) {
      context_.notes.push_back(
          absl::StrCat(name(),
                       ": graph-learn samples the edges out of a vertex and khop those into it, so "
                       "for the same neighbours pass --src 2 --dst 1"));
    }
    if (stated) return *stated;
    const auto ask = [this](std::string_view why) {
      return Invalid(name(), ": ", why,
                     "; pass --undirected to store both directions, or --directed");
    };
    if (source_.needs_direction) return ask("OGB lists an undirected edge only once");
    if (has_undirected_type_) return ask("some edges have the type Undirected");
    if (&from_ != &to_) return false;
    if (CountIfAllRise(edges_.sources, edges_.destinations) > 0) {
      return ask("every edge runs from a lower id to a higher one");
    }
    if (CountIfAllRise(edges_.destinations, edges_.sources) >= kTellingDownwards) {
      return ask("every edge runs from a higher id to a lower one");
    }
    return false;
  }

  const EdgeSource& source_;
  VertexIds& from_;
  VertexIds& to_;
  const ReadContext& context_;
  std::optional<EdgeRoles> roles_;
  // Where Gephi says whether an edge is directed.
  ColumnList type_columns_;
  PartLedger ledger_;
  AttributeColumns columns_;
  InputEdges edges_;
  std::optional<bool> stated_undirected_;
  std::optional<size_t> promised_;
  bool is_graph_learn_ = false;
  std::atomic<bool> has_undirected_type_ = false;
  Dropped dropped_;
};

}  // namespace

absl::Status DeclareVertices(const EdgeSource& source, VertexIds* from, VertexIds* to) {
  KHOP_ASSIGN_OR_RETURN(const std::vector<Part> parts, ListParts(source.files));
  KHOP_ASSIGN_OR_RETURN(const auto size, ReadMatrixSize(parts.front().path, source));
  for (size_t axis = 0; VertexIds* const type : {from, to}) {
    if (size && type != nullptr && type->listed_in.empty()) {
      KHOP_RETURN_IF_ERROR(
          Within(type->map.AddRange(1, (*size)[axis]), parts.front().path.native()));
      type->listed_in = parts.front().path;
    }
    ++axis;
  }
  return absl::OkStatus();
}

absl::StatusOr<InputEdges> ReadEdges(const EdgeSource& source, VertexIds& from, VertexIds& to,
                                     const ReadContext& context) {
  KHOP_ASSIGN_OR_RETURN(InputEdges edges, EdgeReader(source, from, to, context).Read());
  edges.with_reverse = source.with_reverse;
  edges.with_outgoing = source.with_outgoing;
  edges.with_ids = source.with_ids;
  edges.with_neighbour_degrees = source.with_neighbour_degrees;
  if (&from != &to) edges.with_reverse |= std::exchange(edges.undirected, false);
  return edges;
}

}  // namespace khop
