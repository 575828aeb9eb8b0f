#include "sampler/find.h"

#include <algorithm>
#include <array>

#include "sampler/search.h"

namespace khop {
namespace {

constexpr size_t kIdsAtOnce = 256;

// One chunk's share of the index.
struct Share {
  const Chunk* chunk;
  const UserId* ids;
  const Vertex* vertices;
};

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
  static constexpr UserId kSpare{};
  std::array<Share, kIdsAtOnce> shares;
  std::array<Search<UserId>, kIdsAtOnce> searches;
  while (!ids.empty()) {
    const size_t count = std::min(kIdsAtOnce, ids.size());
    for (size_t i = 0; i < count; ++i) {
      const int index = IndexChunkOf(ids[i], schema.chunks());
      if (!graph.range().Contains(index)) {
        return Refused("the id ", Number(ids[i]), " is indexed in another shard");
      }
      const auto section = [&](int column) {
        return graph.Sections(table, column)[index - graph.range().begin];
      };
      const size_t rows = schema.tables[table].RowsIn(index);
      const Share& share =
          shares[i] = {&graph.chunk(index),
                       rows == 0 ? &kSpare : reinterpret_cast<const UserId*>(section(id_column)),
                       reinterpret_cast<const Vertex*>(section(vertex_column))};
      if (!share.chunk->IsIntact(share.ids, rows * sizeof(UserId))) return share.chunk->Damage();
      searches[i] = {share.ids, rows, ids[i]};
    }
    SearchTogether<UserId>({searches.data(), count});
    for (size_t i = 0; i < count; ++i) {
      __builtin_prefetch(shares[i].vertices + (searches[i].at - shares[i].ids));
    }
    for (size_t i = 0; i < count; ++i) {
      const auto& [chunk, listed, vertices] = shares[i];
      const size_t end = searches[i].at - listed;
      out[i] = kNoVertex;
      if (end == 0 || listed[end - 1] != ids[i]) continue;
      const Vertex& vertex = vertices[end - 1];
      if (!chunk->IsIntact(&vertex, sizeof(Vertex)) || Number(vertex) < 0 ||
          Number(vertex) >= schema.VerticesOf(type).rows()) {
        return chunk->Damage();
      }
      out[i] = vertex;
    }
    ids = ids.subspan(count);
    out += count;
  }
  return absl::OkStatus();
}

}  // namespace khop
