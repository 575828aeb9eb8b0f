#include "graph/shard_report.h"

#include <algorithm>

namespace khop {
namespace {

template <typename Word>
absl::StatusOr<int64_t> CountCutEdges(const StoredGraph& graph, const Relation& relation,
                                      ChunkRange range) {
  const Table& edges = graph.schema().tables[relation.table];
  const Table& vertices = graph.schema().VerticesOf(relation.source_type);
  const auto first = static_cast<Word>(vertices.bounds[range.begin]);
  const auto held = static_cast<Word>(vertices.RowsIn(range));
  int64_t cut = 0;
  for (int index = range.begin; index < range.end; ++index) {
    const Chunk& chunk = graph.chunk(index);
    const std::byte* const section =
        chunk.Section(relation.table, edges.ColumnIndex(kSourceColumn));
    const std::span sources(reinterpret_cast<const Word*>(section), edges.RowsIn(index));
    if (!chunk.IsIntact(section, sources.size_bytes())) return chunk.Damage();
    cut += std::ranges::count_if(sources, [=](Word source) { return source - first >= held; });
  }
  return cut;
}

}  // namespace

absl::StatusOr<std::vector<ShardSize>> MeasureShards(const StoredGraph& graph, int shards) {
  const Schema& schema = graph.schema();
  std::vector<ShardSize> sizes;
  for (int index = 0; index < shards; ++index) {
    KHOP_ASSIGN_OR_RETURN(const ChunkRange range, schema.ChunksOf({index, shards}));
    ShardSize& size = sizes.emplace_back();
    size.training_vertices = schema.SplitSize(kTrainSplit, range);
    for (const VertexType& type : schema.types) {
      size.vertices += schema.tables[type.table].RowsIn(range);
    }
    for (const Relation& relation : schema.relations) {
      size.edges += schema.tables[relation.table].RowsIn(range);
      KHOP_ASSIGN_OR_RETURN(const int64_t cut,
                            schema.IsNarrow(relation)
                                ? CountCutEdges<uint32_t>(graph, relation, range)
                                : CountCutEdges<uint64_t>(graph, relation, range));
      size.cut_edges += cut;
    }
    for (int chunk = range.begin; chunk < range.end; ++chunk) {
      size.bytes += static_cast<int64_t>(ChunkLayout(schema.tables, chunk).file_bytes());
    }
  }
  return sizes;
}

double ShareCut(std::span<const ShardSize> shards) {
  int64_t edges = 0;
  int64_t cut = 0;
  for (const ShardSize& shard : shards) {
    edges += shard.edges;
    cut += shard.cut_edges;
  }
  return edges == 0 ? 0 : static_cast<double>(cut) / static_cast<double>(edges);
}

}  // namespace khop
