#include "client/arrays.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "client/seed_arrays.h"
#include "client/times.h"

namespace khop {
namespace {

struct Naming {
  std::string_view column;
  std::string_view name;
};

constexpr auto kVertexNames = std::to_array<Naming>({{kIdColumn, "n_id"},
                                                     {kFeaturesColumn, "x"},
                                                     {kLabelColumn, "y"},
                                                     {kTargetsColumn, "y"},
                                                     {kTimeColumn, "time"}});
constexpr auto kEdgeNames = std::to_array<Naming>({{kWeightColumn, "edge_weight"},
                                                   {kFeaturesColumn, "edge_attr"},
                                                   {kTimeColumn, "edge_time"},
                                                   {kIdColumn, "e_id"}});

// From the end, so that no value is overwritten before it is read.
template <typename Narrow>
void Widen(Buffer<std::byte>& bytes) {
  constexpr size_t kAtOnce = 1024;
  size_t count = bytes.size() / sizeof(Narrow);
  bytes.resize(count * sizeof(int64_t));
  std::array<Narrow, kAtOnce> piece;
  while (count > 0) {
    const size_t size = std::min(count, kAtOnce);
    count -= size;
    std::memcpy(piece.data(), bytes.data() + count * sizeof(Narrow), size * sizeof(Narrow));
    std::copy_n(piece.begin(), size, reinterpret_cast<int64_t*>(bytes.data()) + count);
  }
}

template <typename T>
T* ValuesIn(Buffer<std::byte>& bytes) {
  return reinterpret_cast<T*>(bytes.data());
}

// Compressed rows, of hop after hop.
struct RowWriter {
  int64_t* offsets;
  int64_t* sources;
  float* weights;
  int64_t rows = 0;
  int64_t entries = 0;

  void Add(int64_t source, float weight) {
    sources[entries] = source;
    weights[entries++] = weight;
  }
  void EndRow() { offsets[++rows] = entries; }

  void Add(const EdgeSet& edges) {
    std::ranges::transform(edges.sources, sources + entries, Number<Position>);
    for (const int64_t end : std::span(edges.offsets).subspan(1)) offsets[++rows] = entries + end;
    entries += std::ssize(edges.sources);
  }
};

// Writes each entry's row. Rows are short and uneven, so a loop over each would mispredict its end.
void ExpandRows(std::span<const int64_t> offsets, int64_t first_row, int64_t* out) {
  constexpr int64_t kAtOnce = 8;
  const int64_t entries = offsets.back();
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    const int64_t value = first_row + static_cast<int64_t>(row);
    int64_t at = offsets[row];
    const int64_t end = offsets[row + 1];
    for (; at < end && at + kAtOnce <= entries; at += kAtOnce)
      std::fill_n(out + at, kAtOnce, value);
    for (; at < end; ++at) out[at] = value;
  }
}

// GCN's weights scale a uniform sample of distinct incoming edges up to the stored degree.
absl::Status CheckGcnNorm(const ArrayOptions& options) {
  const Plan& plan = options.plan;
  const auto refuse = [](std::string_view what) {
    return Invalid("GCN's normalisation would be wrong with ", what, "; leave out one of the two");
  };
  if (options.timed) return refuse("times, since the stored degrees count later edges");
  if (plan.direction != Direction::kIncoming) return refuse("outgoing edges");
  if (plan.strategy != Strategy::kUniform) return refuse("any strategy but `uniform`");
  if (plan.with_replacement) return refuse("replacement");
  if (plan.induced) return refuse("an induced subgraph");
  return plan.layout == Layout::kPath ? refuse("a meta-path") : absl::OkStatus();
}

}  // namespace

Buffer<std::byte>& BatchArrays::TakeStorage(size_t bytes) {
  if (storage_used == storage.size()) storage.emplace_back();
  Buffer<std::byte>& taken = storage[storage_used++];
  taken.clear();
  taken.resize(bytes);
  return taken;
}

Array BatchArrays::NewIntegers(std::string_view name, int64_t rows, std::optional<int64_t> width) {
  return {name, Dtype::kInt64, rows, width,
          &TakeStorage(rows * width.value_or(1) * sizeof(int64_t))};
}

std::string_view EdgeArrayName(std::string_view column) {
  const auto* const found = std::ranges::find(kEdgeNames, column, &Naming::column);
  return found == kEdgeNames.end() ? column : found->name;
}

void ToUserTimes(const Schema& schema, Array& times) {
  ToUserTimes(schema, std::span(times.values<int64_t>(), times.rows));
  times.holds_doubles = schema.has_fractional_times;
}

Array ArrayOf(std::string_view name, const Schema& schema, const Column& column,
              Buffer<std::byte>& stored) {
  const bool is_matrix = column.width > 1 || column.name == kFeaturesColumn;
  Array array{name, column.type, static_cast<int64_t>(stored.size() / column.row_bytes()),
              is_matrix ? std::optional(column.width) : std::nullopt, &stored};
  if (column.type == Dtype::kInt32) Widen<int32_t>(stored);
  if (column.type == Dtype::kUint32) Widen<uint32_t>(stored);
  if (column.type == Dtype::kInt32 || column.type == Dtype::kUint32) array.type = Dtype::kInt64;
  if (column.name == kTimeColumn) ToUserTimes(schema, array);
  return array;
}

Array ArrayOf(std::string_view name, const Schema& schema, const ColumnRequest& request,
              Buffer<std::byte>& stored) {
  const Column& column = schema.VerticesOf(request.type).GetColumn(request.name);
  Array array = ArrayOf(name, schema, column, stored);
  const bool holds_labels = column.name == kLabelColumn || column.name == kTargetsColumn;
  if (holds_labels && schema.types[request.type].labels_as_column) array.width = column.width;
  return array;
}

absl::StatusOr<ArrayMaker> ArrayMaker::Create(const Schema& schema, ArrayOptions options) {
  if ((options.compressed || options.gcn_norm) &&
      (schema.types.size() > 1 || schema.relations.size() > 1)) {
    return Invalid(options.gcn_norm ? "GCN's normalisation needs" : "blocks need",
                   " a graph with one vertex type and one relation");
  }
  if (options.gcn_norm) KHOP_RETURN_IF_ERROR(CheckGcnNorm(options));
  if (options.compressed && options.plan.induced) {
    return Invalid("an induced subgraph has no hops to make blocks of; take the layout `subgraph`");
  }
  ArrayMaker maker(schema, std::move(options));
  KHOP_RETURN_IF_ERROR(CheckPlan(schema, maker.plan()));
  if (maker.options_.timed) KHOP_RETURN_IF_ERROR(CheckTimedPlan(schema, maker.plan()));
  return maker;
}

ArrayMaker::ArrayMaker(const Schema& schema, ArrayOptions options)
    : schema_(&schema), options_(std::move(options)) {
  Plan& plan = options_.plan;
  plan.columns.clear();
  for (int type = 0; type < schema.types.size(); ++type) {
    for (const auto& [column, name] : kVertexNames) {
      if (!schema.VerticesOf(type).FindColumn(column)) continue;
      if (column != kIdColumn && !options_.attributes) continue;
      plan.columns.push_back({std::string(column), type, options_.compressed && name == "y"});
      names_.push_back(name);
    }
  }
  if (options_.gcn_norm) plan.columns.push_back({schema.relations.front().DegreeColumn()});
  if (options_.gcn_norm || options_.attributes) plan.edge_columns.clear();
  if (options_.gcn_norm || !options_.attributes) return;
  for (const Naming& naming : kEdgeNames) {
    const auto has_it = [&](const Relation& relation) {
      return schema.tables[relation.table].FindColumn(naming.column).has_value();
    };
    if (std::ranges::any_of(schema.relations, has_it))
      plan.edge_columns.emplace_back(naming.column);
  }
}

void ArrayMaker::Attach(Batch& batch) const {
  auto& made = batch.Attached<BatchArrays>();
  made.storage_used = 0;
  AddSeedArrays(*schema_, options_, batch, made);
  AddVertices(batch, made);
  if (options_.gcn_norm) {
    CountDegrees(schema_->VerticesOf(0).GetColumn(plan().columns.back().name).type,
                 batch.columns.back(), made.degrees);
  }
  made.edges.clear();
  const size_t hops = batch.hops.size();
  for (size_t i = 0; i < (options_.compressed ? hops : schema_->relations.size()); ++i) {
    made.edges.push_back(options_.compressed
                             ? JoinEdges(batch, 0, i, i + 1, made)
                             : JoinEdges(batch, static_cast<int>(i), 0, hops, made));
  }
}

void ArrayMaker::AddVertices(Batch& batch, BatchArrays& made) const {
  made.vertices.assign(batch.types.size(), {});
  for (size_t type = 0; type < batch.types.size(); ++type) {
    const VertexSet& reached = batch.types[type];
    ArraySet& set = made.vertices[type];
    std::adjacent_difference(reached.ends.begin(), reached.ends.end(),
                             std::back_inserter(set.counts));
    if (schema_->types[type].text_table)
      set.arrays.push_back(made.CopyOf("n_id", reached.vertices));
    if (batch.trees.grows_apart) set.arrays.push_back(OwnersOf(reached, batch, made));
  }
  for (size_t i = 0; i < names_.size(); ++i) {
    const ColumnRequest& request = plan().columns[i];
    made.vertices[request.type].arrays.push_back(
        ArrayOf(names_[i], *schema_, request, batch.columns[i]));
  }
}

ArraySet ArrayMaker::JoinEdges(const Batch& batch, int relation, size_t first, size_t end,
                               BatchArrays& made) const {
  const auto hops = std::span(batch.hops).subspan(first, end - first);
  size_t rows = 0;
  size_t room = 0;
  for (const std::vector<EdgeSet>& hop : hops) {
    rows += hop[relation].destinations();
    room += hop[relation].sources.size();
  }
  if (options_.gcn_norm) room += rows;
  Buffer<std::byte>& offsets = made.TakeStorage((rows + 1) * sizeof(int64_t));
  Buffer<std::byte>& ends =
      made.TakeStorage((options_.compressed ? 1 : 2) * room * sizeof(int64_t));
  Buffer<std::byte>& weights = made.TakeStorage(options_.gcn_norm ? room * sizeof(float) : 0);
  RowWriter writer{ValuesIn<int64_t>(offsets), ValuesIn<int64_t>(ends), ValuesIn<float>(weights)};
  writer.offsets[0] = 0;
  ArraySet set;
  for (const std::vector<EdgeSet>& hop : hops) {
    const int64_t before = writer.entries;
    if (options_.gcn_norm) {
      WeighForGcn({.edges = hop[relation], .degrees = made.degrees}, writer);
    } else {
      writer.Add(hop[relation]);
    }
    set.counts.push_back(writer.entries - before);
  }

  if (options_.compressed) {
    set.arrays = {{"offsets", Dtype::kInt64, writer.rows + 1, {}, &offsets},
                  {"sources", Dtype::kInt64, writer.entries, {}, &ends}};
  } else {
    const int64_t* starts = writer.offsets;
    for (const std::vector<EdgeSet>& hop : hops) {
      const EdgeSet& edges = hop[relation];
      ExpandRows({starts, edges.offsets.size()}, Number(edges.first_destination),
                 writer.sources + writer.entries);
      starts += edges.destinations();
    }
    if (plan().direction == Direction::kOutgoing) {
      std::swap_ranges(writer.sources, writer.sources + writer.entries,
                       writer.sources + writer.entries);
    }
    set.arrays = {{"edge_index", Dtype::kInt64, 2, writer.entries, &ends}};
  }
  if (options_.gcn_norm) {
    set.arrays.push_back({"edge_weight", Dtype::kFloat32, writer.entries, {}, &weights});
  }
  AddEdgeColumns(hops, relation, made, set);
  return set;
}

void ArrayMaker::AddEdgeColumns(std::span<const std::vector<EdgeSet>> hops, int relation,
                                BatchArrays& made, ArraySet& set) const {
  const int stored = StoredRelationOf(*schema_, plan(), relation);
  const Table& table = schema_->tables[schema_->StoredRelation(stored).table];
  for (size_t i = 0; i < plan().edge_columns.size(); ++i) {
    const std::optional<int> index = table.FindColumn(plan().edge_columns[i]);
    if (!index) continue;
    Buffer<std::byte>& joined = made.TakeStorage(0);
    for (const std::vector<EdgeSet>& hop : hops) joined.append(hop[relation].columns[i]);
    const Column& column = table.columns[*index];
    set.arrays.push_back(ArrayOf(EdgeArrayName(column.name), *schema_, column, joined));
  }
}

}  // namespace khop
