#include "sampler/find.h"

#include <algorithm>
#include <array>

namespace khop {
namespace {

// Searches advance together, so that their cache misses overlap.
constexpr size_t kSearchesAtOnce = 32;

// A binary search in one chunk's share of the index.
struct Search {
  const Chunk* chunk;
  const UserId* first;
  // The id, if it is there, lies among the `size` from `place` on.
  const UserId* place;
  size_t size;
};

void Narrow(std::span<Search> searches, std::span<const UserId> ids) {
  for (size_t longest = std::ranges::max(searches, {}, &Search::size).size; longest > 1;
       longest -= longest / 2) {
    for (size_t i = 0; Search& search : searches) {
      const size_t half = search.size / 2;
      if (half > 0) search.place += half * (search.place[half] <= ids[i]);
      search.size -= half;
      __builtin_prefetch(search.place + search.size / 2);
      ++i;
    }
  }
}

}  // namespace

absl::Status FindVertices(const StoredGraph& graph, int type, std::span<const UserId> ids,
                          Vertex* out) {
  const Schema& schema = graph.schema();
  if (type < 0 || type >= schema.types.size()) {
    return Invalid("the graph has no vertex type number ", type);
  }
  const int table = schema.types[type].id_index_table;
  const int id_column = schema.tables[table].ColumnIndex(kIdColumn);
  const int vertex_column = schema.tables[table].ColumnIndex(kVertexColumn);
  std::array<Search, kSearchesAtOnce> room;
  while (!ids.empty()) {
    const std::span searches(room.data(), std::min(room.size(), ids.size()));
    for (size_t i = 0; i < searches.size(); ++i) {
      const int index = IndexChunkOf(ids[i], schema.chunks());
      if (!graph.range().Contains(index)) {
        return Refused("the id ", Number(ids[i]), " is indexed in another shard");
      }
      const Chunk& chunk = graph.chunk(index);
      const auto* const first = reinterpret_cast<const UserId*>(chunk.Section(table, id_column));
      const size_t rows = schema.tables[table].RowsIn(index);
      if (!chunk.IsIntact(first, rows * sizeof(UserId))) return chunk.Damage();
      searches[i] = {&chunk, first, first, rows};
    }
    Narrow(searches, ids);
    for (size_t i = 0; i < searches.size(); ++i) {
      const auto& [chunk, first, place, size] = searches[i];
      out[i] = kNoVertex;
      if (size == 0 || *place != ids[i]) continue;
      const Vertex* const vertex =
          reinterpret_cast<const Vertex*>(chunk->Section(table, vertex_column)) + (place - first);
      if (!chunk->IsIntact(vertex, sizeof(Vertex)) || Number(*vertex) < 0 ||
          Number(*vertex) >= schema.VerticesOf(type).rows()) {
        return chunk->Damage();
      }
      out[i] = *vertex;
    }
    ids = ids.subspan(searches.size());
    out += searches.size();
  }
  return absl::OkStatus();
}

}  // namespace khop
