#include "sampler/destinations.h"

#include <cstring>

#include "sampler/adjacency.h"

namespace khop {
namespace {

template <typename Word>
absl::Status Find(const StoredGraph& graph, const Relation& relation, std::span<const Row> edges,
                  std::byte* out) {
  const int table = graph.schema().types[relation.destination_type].table;
  const Table& vertices = graph.schema().tables[table];
  const int column = vertices.ColumnIndex(relation.EndsColumn());
  RowCursor cursor(graph, relation.table);
  PerTile<Search<Word>> searches;
  PerTile<std::pair<const Word*, int64_t>> starts;
  for (size_t done = 0; done < edges.size(); done += kTileVertices) {
    const size_t size = std::min(kTileVertices, edges.size() - done);
    for (size_t i = 0; i < size; ++i) {
      const Row edge = edges[done + i];
      if (!cursor.Covers(edge) && !cursor.Seek(edge)) return graph.NotHeld(relation.table, edge);
      const Chunk& chunk = graph.chunk(cursor.chunk());
      const auto* const ends = reinterpret_cast<const Word*>(chunk.Section(table, column));
      const size_t count = vertices.RowsIn(cursor.chunk());
      if (count == 0 || !chunk.IsIntact(ends, count * sizeof(Word))) return chunk.Damage();
      searches[i] = {ends, count - 1, static_cast<Word>(cursor.Offset(edge))};
      starts[i] = {ends, vertices.bounds[cursor.chunk()]};
    }
    SearchTogether<Word>({searches.data(), size});
    for (size_t i = 0; i < size; ++i) {
      const Vertex destination{starts[i].second + (searches[i].at - starts[i].first)};
      std::memcpy(out + (done + i) * sizeof(Vertex), &destination, sizeof(Vertex));
    }
  }
  return absl::OkStatus();
}

}  // namespace

const Relation* RelationOfTable(const Schema& schema, int table) {
  for (int index = 0; index < schema.stored_relations(); ++index) {
    if (schema.StoredRelation(index).table == table) return &schema.StoredRelation(index);
  }
  return nullptr;
}

absl::Status FindDestinations(const StoredGraph& graph, const Relation& relation,
                              std::span<const Row> edges, std::byte* out) {
  return graph.schema().IsNarrow(relation) ? Find<uint32_t>(graph, relation, edges, out)
                                           : Find<uint64_t>(graph, relation, edges, out);
}

}  // namespace khop
