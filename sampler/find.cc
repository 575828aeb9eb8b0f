#include "sampler/find.h"

#include <algorithm>

namespace khop {

absl::StatusOr<Vertex> FindVertex(const StoredGraph& graph, int type, UserId id) {
  const Schema& schema = graph.schema();
  if (type < 0 || type >= schema.types.size()) {
    return Invalid("the graph has no vertex type number ", type);
  }
  const int index = IndexChunkOf(id, schema.chunks());
  if (!graph.range().Contains(index)) {
    return Refused("the id ", Number(id), " is indexed in another shard");
  }
  const Chunk& chunk = graph.chunk(index);
  const int table = schema.types[type].id_index_table;
  const auto section = [&](std::string_view column) {
    return chunk.Section(table, schema.tables[table].ColumnIndex(column));
  };
  const size_t rows = schema.tables[table].RowsIn(index);
  const std::span ids(reinterpret_cast<const UserId*>(section(kIdColumn)), rows);
  const auto* const vertices = reinterpret_cast<const Vertex*>(section(kVertexColumn));
  if (!chunk.IsIntact(ids.data(), ids.size_bytes())) return chunk.Damage();
  const auto found = std::ranges::lower_bound(ids, id);
  if (found == ids.end() || *found != id) return kNoVertex;
  const Vertex* const vertex = vertices + (found - ids.begin());
  if (!chunk.IsIntact(vertex, sizeof(Vertex))) return chunk.Damage();
  return *vertex;
}

}  // namespace khop
