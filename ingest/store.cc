#include "ingest/store.h"

#include <hwy/contrib/sort/vqsort.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "ingest/halves.h"
#include "ingest/incoming.h"
#include "ingest/placement.h"

namespace khop {
namespace {

// Builds the schema, and with each column the way to fill it for any chunk.
class Blueprint {
 public:
  explicit Blueprint(int chunks) : chunks_(chunks) {}

  Schema& schema() { return schema_; }
  int chunks() const { return chunks_; }

  template <typename CountRows>
  int AddTable(std::string name, CountRows rows_in_chunk) {
    Table& table = schema_.tables.emplace_back(std::move(name), std::vector<int64_t>{0});
    for (int chunk = 0; chunk < chunks_; ++chunk) {
      table.bounds.push_back(table.rows() + static_cast<int64_t>(rows_in_chunk(chunk)));
    }
    return static_cast<int>(schema_.tables.size()) - 1;
  }

  // `fill(chunk, out)` writes the chunk's values. Threads call it at once.
  template <typename T, typename Fill>
  void AddColumn(int table, Column column, const Fill& fill) {
    const int index = static_cast<int>(schema_.tables[table].columns.size());
    schema_.tables[table].columns.push_back(std::move(column));
    fillers_.emplace_back(
        [=](int chunk, ChunkDraft& draft) { fill(chunk, draft.Section<T>(table, index).data()); });
  }

  absl::Status WriteChunks(GraphWriter& writer) const {
    tbb::enumerable_thread_specific<ChunkDraft> drafts;
    std::vector<absl::Status> outcomes(chunks_);
    std::atomic<bool> failed = false;
    tbb::parallel_for(0, chunks_, [&](int chunk) {
      if (failed) return;
      ChunkDraft& draft = drafts.local();
      draft.Reset(writer.schema().tables, chunk);
      for (const auto& fill : fillers_) fill(chunk, draft);
      outcomes[chunk] = writer.Write(draft);
      if (!outcomes[chunk].ok()) failed = true;
    });
    for (const absl::Status& outcome : outcomes) KHOP_RETURN_IF_ERROR(outcome);
    return absl::OkStatus();
  }

 private:
  int chunks_;
  Schema schema_;
  std::vector<std::function<void(int, ChunkDraft&)>> fillers_;
};

// A column with `width` values for each vertex, in the input's order.
template <typename T>
void AddValues(Blueprint& blueprint, int table, const TypePlacement& placement, Column column,
               std::span<const T> values) {
  const int64_t width = column.width;
  blueprint.AddColumn<T>(table, std::move(column), [&placement, values, width](int chunk, T* out) {
    for (const InputRow row : placement.RowsIn(chunk)) {
      out = std::copy_n(values.data() + row * width, width, out);
    }
  });
}

void AddFeatures(Blueprint& blueprint, int table, const TypePlacement& placement,
                 const InputVertices& type, Dtype stored) {
  const int64_t width = type.feature_width;
  const Column column{std::string(kFeaturesColumn), stored, width};
  if (stored == Dtype::kFloat32) {
    AddValues(blueprint, table, placement, column, type.features);
    return;
  }
  blueprint.AddColumn<uint16_t>(table, column, [&, stored, width](int chunk, uint16_t* out) {
    for (const InputRow row : placement.RowsIn(chunk)) {
      RoundToHalves(type.features.subspan(row * width, width), stored, out);
      out += width;
    }
  });
}

int AddIdIndex(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement) {
  using Entry = std::pair<UserId, Vertex>;
  const auto shares = std::make_shared<std::vector<std::vector<Entry>>>(blueprint.chunks());
  for (InputRow row = 0; row < type.ids.size(); ++row) {
    (*shares)[IndexChunkOf(type.ids[row], blueprint.chunks())].emplace_back(
        type.ids[row], Vertex{placement.numbers[row]});
  }
  tbb::parallel_for(0, blueprint.chunks(), [&](int chunk) { std::ranges::sort((*shares)[chunk]); });
  const int table =
      blueprint.AddTable("index:" + type.name, [&](int chunk) { return (*shares)[chunk].size(); });
  blueprint.AddColumn<UserId>(table, {std::string(kIdColumn)}, [shares](int chunk, UserId* out) {
    std::ranges::transform((*shares)[chunk], out, &Entry::first);
  });
  blueprint.AddColumn<Vertex>(table, {std::string(kVertexColumn)},
                              [shares](int chunk, Vertex* out) {
                                std::ranges::transform((*shares)[chunk], out, &Entry::second);
                              });
  return table;
}

Split AddSplit(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement,
               SplitIndex split) {
  const auto is_member = [&type, split](InputRow row) { return type.splits[row] == split; };
  const std::string name(kSplitNames[split]);
  const int table = blueprint.AddTable(absl::StrCat(name, ":", type.name), [&](int chunk) {
    return std::ranges::count_if(placement.RowsIn(chunk), is_member);
  });
  blueprint.AddColumn<Vertex>(table, {std::string(kVertexColumn)},
                              [&placement, is_member](int chunk, Vertex* out) {
                                for (const InputRow row : placement.RowsIn(chunk)) {
                                  if (is_member(row)) *out++ = Vertex{placement.numbers[row]};
                                }
                              });
  return {name, table};
}

void AddType(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement,
             Dtype feature_type) {
  const int table = blueprint.AddTable("vertices:" + type.name,
                                       [&](int chunk) { return placement.RowsIn(chunk).size(); });
  AddValues<UserId>(blueprint, table, placement, {std::string(kIdColumn)}, type.ids);
  if (type.feature_width > 0) AddFeatures(blueprint, table, placement, type, feature_type);
  if (!type.labels.empty()) {
    AddValues<int32_t>(blueprint, table, placement, {std::string(kLabelColumn), Dtype::kInt32},
                       type.labels);
  }
  VertexType stored{.name = type.name,
                    .table = table,
                    .id_index_table = AddIdIndex(blueprint, type, placement),
                    .classes = type.classes};
  for (SplitIndex split = 0; split < SplitIndex{kSplitNames.size()}; ++split) {
    if (std::ranges::find(type.splits, split) == type.splits.end()) continue;
    stored.splits.push_back(AddSplit(blueprint, type, placement, split));
  }
  blueprint.schema().types.push_back(std::move(stored));
}

template <typename Word>
void AddEdgeColumns(Blueprint& blueprint, const Relation& relation, const IncomingEdges& edges,
                    const TypePlacement& from, const TypePlacement& to) {
  const Dtype word = sizeof(Word) == 4 ? Dtype::kUint32 : Dtype::kInt64;
  const int vertices = blueprint.schema().types[relation.destination_type].table;
  blueprint.AddColumn<Word>(vertices, {relation.EndsColumn(), word}, [&](int chunk, Word* out) {
    Word end = 0;
    for (const InputRow row : to.RowsIn(chunk)) *out++ = end += edges.Of(row).size();
  });
  blueprint.AddColumn<Word>(vertices, {relation.DegreeColumn(), word}, [&](int chunk, Word* out) {
    for (const InputRow row : to.RowsIn(chunk)) {
      const size_t loops = &from == &to ? std::ranges::equal_range(edges.Of(row), row).size() : 0;
      *out++ = edges.Of(row).size() - loops;
    }
  });
  blueprint.AddColumn<Word>(relation.table, {std::string(kSourceColumn), word},
                            [&](int chunk, Word* out) {
                              for (const InputRow row : to.RowsIn(chunk)) {
                                Word* const list = out;
                                for (const InputRow source : edges.Of(row))
                                  *out++ = from.numbers[source];
                                if (out - list > 1)
                                  hwy::VQSort(list, out - list, hwy::SortAscending());
                              }
                            });
}

void AddRelation(Blueprint& blueprint, const IncomingEdges& edges,
                 std::span<const TypePlacement> placements, bool wide) {
  const TypePlacement& from = placements[edges.source_type()];
  const TypePlacement& to = placements[edges.destination_type()];
  const int table = blueprint.AddTable("edges:" + edges.name(), [&](int chunk) {
    size_t count = 0;
    for (const InputRow row : to.RowsIn(chunk)) count += edges.Of(row).size();
    wide |= count > std::numeric_limits<uint32_t>::max();
    return count;
  });
  const Relation relation{edges.name(), edges.source_type(), edges.destination_type(), table};
  if (wide) {
    AddEdgeColumns<uint64_t>(blueprint, relation, edges, from, to);
  } else {
    AddEdgeColumns<uint32_t>(blueprint, relation, edges, from, to);
  }
  blueprint.schema().relations.push_back(relation);
}

}  // namespace

absl::StatusOr<Schema> StoreGraph(InputGraph input, const StoreOptions& options) {
  int64_t vertices = 0;
  for (const InputVertices& type : input.types) {
    KHOP_RETURN_IF_ERROR(CheckFeaturesFit(type, options.feature_type));
    vertices += std::ssize(type.ids);
  }
  if (vertices < 1 || vertices > kMaxInputVertices) {
    return Invalid("the input has ", vertices, " vertices; import takes from 1 to ",
                   kMaxInputVertices);
  }
  std::vector<IncomingEdges> relations;
  for (InputEdges& edges : input.relations) {
    const size_t destinations = input.types[edges.destination_type].ids.size();
    const bool undirected = options.undirected && edges.source_type == edges.destination_type;
    relations.emplace_back(std::move(edges), destinations, undirected);
  }
  KHOP_ASSIGN_OR_RETURN(const std::vector<TypePlacement> placements,
                        PlaceVertices(input.types, relations, options.feature_type));

  Blueprint blueprint(static_cast<int>(placements.front().bounds.size()) - 1);
  for (size_t type = 0; type < placements.size(); ++type) {
    AddType(blueprint, input.types[type], placements[type], options.feature_type);
  }
  for (const IncomingEdges& edges : relations) {
    AddRelation(blueprint, edges, placements, options.wide_edges);
  }
  KHOP_ASSIGN_OR_RETURN(GraphWriter writer,
                        GraphWriter::Create(options.out, options.if_exists, blueprint.schema()));
  KHOP_RETURN_IF_ERROR(blueprint.WriteChunks(writer));
  return writer.Commit();
}

}  // namespace khop
