#include "ingest/csv_graph.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "ingest/cells.h"
#include "ingest/csv_file.h"
#include "ingest/labels.h"

namespace khop {
namespace {

using Header = std::span<const std::string>;
using Names = std::initializer_list<std::string_view>;

constexpr Names kSourceNames = {"src", "source", "from", "src_id", "source_id"};
constexpr Names kDestinationNames = {"dst", "target", "to", "destination", "dst_id", "target_id"};
constexpr Names kIdNames = {"id", "node", "node_id", "vertex", "vertex_id"};

std::vector<size_t> ColumnsNamed(Header header, Names names) {
  std::vector<size_t> found;
  for (size_t i = 0; i < header.size(); ++i) {
    const auto matches = [&](std::string_view name) {
      return absl::EqualsIgnoreCase(header[i], name);
    };
    if (std::ranges::any_of(names, matches)) found.push_back(i);
  }
  return found;
}

// Hands out a file's columns to their roles, and keeps a note of each.
class Roles {
 public:
  explicit Roles(const CsvFile& file) : file_(file), taken_(file.header().size()) {}

  absl::StatusOr<std::optional<size_t>> Take(std::string_view role, Names names) {
    const std::vector<size_t> found = ColumnsNamed(file_.header(), names);
    if (found.empty()) return std::nullopt;
    if (found.size() > 1) {
      return file_.At(found[1], Invalid("this and column ", found[0] + 1, " could both be the ",
                                        role, "; rename one"));
    }
    taken_[found[0]] = true;
    notes_.push_back(absl::StrCat(role, " ", Quoted(file_.header()[found[0]])));
    return found[0];
  }

  // A column without a name is a data frame's index or a spreadsheet's margin.
  std::vector<size_t> TakeFeatures() {
    std::vector<size_t> features = Untaken();
    std::erase_if(features, [this](size_t column) {
      return file_.header()[column].empty() || file_.header()[column].starts_with("Unnamed: ");
    });
    for (const size_t column : features) taken_[column] = true;
    if (!features.empty()) notes_.push_back(absl::StrCat("features ", List(features)));
    return features;
  }

  std::string Note() const {
    std::string note = absl::StrCat(file_.path().native(), ": ", absl::StrJoin(notes_, ", "));
    if (!Untaken().empty()) absl::StrAppend(&note, "; left out ", List(Untaken()));
    if (file_.title_lines() > 0) {
      absl::StrAppend(&note, "; passed over ", file_.title_lines(), " line(s) above the header");
    }
    return note;
  }

 private:
  std::vector<size_t> Untaken() const {
    std::vector<size_t> columns;
    for (size_t i = 0; i < taken_.size(); ++i) {
      if (!taken_[i]) columns.push_back(i);
    }
    return columns;
  }

  std::string List(std::span<const size_t> columns) const {
    constexpr size_t kMaxListed = 6;
    const auto name = [this](size_t column) { return Quoted(file_.header()[column]); };
    if (columns.size() > kMaxListed) {
      return absl::StrCat(name(columns.front()), " to ", name(columns.back()), " (", columns.size(),
                          " columns)");
    }
    return absl::StrJoin(columns, " ", [&](std::string* out, size_t i) { *out += name(i); });
  }

  const CsvFile& file_;
  std::vector<bool> taken_;
  std::vector<std::string> notes_;
};

struct NodeColumns {
  size_t id = 0;
  std::optional<size_t> label;
  std::optional<size_t> split;
  std::vector<size_t> features;
};

class CsvGraphReader {
 public:
  absl::Status ReadNodes(const Path& path) {
    const auto is_header = [](Header header) { return !ColumnsNamed(header, kIdNames).empty(); };
    KHOP_ASSIGN_OR_RETURN(CsvFile file, CsvFile::Open(path, is_header, "id,label,split,f0,f1"));
    if (node_header_ && *node_header_ != file.header()) {
      return Invalid(path.native(), " has other columns than the node file before it");
    }
    node_header_ = file.header();
    Roles roles(file);
    NodeColumns columns;
    KHOP_ASSIGN_OR_RETURN(const auto id, roles.Take("id", kIdNames));
    columns.id = id.value_or(0);
    KHOP_ASSIGN_OR_RETURN(columns.label, roles.Take("label", {"label"}));
    KHOP_ASSIGN_OR_RETURN(columns.split, roles.Take("split", {"split"}));
    columns.features = roles.TakeFeatures();
    vertices_.feature_width = std::ssize(columns.features);
    notes_.push_back(roles.Note());
    NumberParser numbers(/*allow_decimal_comma=*/file.delimiter() == ';');
    return file.ForEachRow(
        [&](CsvFile::Cells row) { return AddNode(file, columns, numbers, row); });
  }

  absl::Status ReadEdges(const Path& path) {
    const auto is_header = [](Header header) {
      return !ColumnsNamed(header, kSourceNames).empty() &&
             !ColumnsNamed(header, kDestinationNames).empty();
    };
    KHOP_ASSIGN_OR_RETURN(CsvFile file, CsvFile::Open(path, is_header, "src,dst"));
    Roles roles(file);
    KHOP_ASSIGN_OR_RETURN(const auto found_source, roles.Take("source", kSourceNames));
    KHOP_ASSIGN_OR_RETURN(const auto found_end, roles.Take("destination", kDestinationNames));
    notes_.push_back(roles.Note());
    return file.ForEachRow(
        [&, source = found_source.value_or(0), end = found_end.value_or(0)](CsvFile::Cells row) {
          KHOP_RETURN_IF_ERROR(file.At(source, AddEnd(row[source], edges_.sources)));
          return file.At(end, AddEnd(row[end], edges_.destinations));
        });
  }

  InputGraph Finish() && {
    std::move(labels_).MoveTo(vertices_);
    vertices_.OwnFeatures(std::move(features_));
    InputGraph graph{.types = {std::move(vertices_)}, .notes = std::move(notes_)};
    graph.relations.push_back(std::move(edges_));
    return graph;
  }

 private:
  absl::StatusOr<InputRow> AddVertex(UserId id) {
    if (vertices_.ids.size() == kMaxInputVertices) {
      return Invalid("import takes at most ", kMaxInputVertices, " vertices");
    }
    const auto row = static_cast<InputRow>(vertices_.ids.size());
    if (!rows_.emplace(id, row).second) return Invalid("the id ", Number(id), " is listed twice");
    vertices_.ids.push_back(id);
    return row;
  }

  absl::Status AddNode(const CsvFile& file, const NodeColumns& columns, NumberParser& numbers,
                       CsvFile::Cells row) {
    const absl::StatusOr<UserId> id = ParseId(row[columns.id]);
    KHOP_RETURN_IF_ERROR(file.At(columns.id, id.ok() ? AddVertex(*id).status() : id.status()));
    if (columns.label) {
      KHOP_RETURN_IF_ERROR(file.At(*columns.label, labels_.Add(row[*columns.label])));
    }
    if (columns.split) {
      const absl::StatusOr<SplitIndex> split = ParseSplit(row[*columns.split]);
      KHOP_RETURN_IF_ERROR(file.At(*columns.split, split.status()));
      if (*split != kNoSplit && columns.label && row[*columns.label].empty()) {
        return file.At(*columns.label, Invalid("a vertex of a split needs a label"));
      }
      vertices_.splits.push_back(*split);
    }
    float* value = features_.extend(columns.features.size());
    for (const size_t column : columns.features) {
      const absl::Status parsed = numbers.Parse(row[column], *value++);
      if (!parsed.ok()) return file.At(column, parsed);
    }
    return absl::OkStatus();
  }

  absl::Status AddEnd(std::string_view cell, Buffer<InputRow>& ends) {
    KHOP_ASSIGN_OR_RETURN(const UserId id, ParseId(cell));
    if (const auto known = rows_.find(id); known != rows_.end()) {
      ends.push_back(known->second);
    } else if (node_header_) {
      return Invalid("the node files have no vertex ", Number(id));
    } else {
      KHOP_ASSIGN_OR_RETURN(*ends.extend(1), AddVertex(id));
    }
    return absl::OkStatus();
  }

  std::optional<std::vector<std::string>> node_header_;
  absl::flat_hash_map<UserId, InputRow> rows_;
  InputVertices vertices_;
  Buffer<float> features_;
  LabelEncoder labels_;
  InputEdges edges_;
  std::vector<std::string> notes_;
};

}  // namespace

absl::StatusOr<InputGraph> ReadCsvGraph(std::span<const Path> edge_files,
                                        std::span<const Path> node_files) {
  CsvGraphReader reader;
  for (const Path& path : node_files) KHOP_RETURN_IF_ERROR(reader.ReadNodes(path));
  for (const Path& path : edge_files) KHOP_RETURN_IF_ERROR(reader.ReadEdges(path));
  return std::move(reader).Finish();
}

}  // namespace khop
