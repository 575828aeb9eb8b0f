#include "client/batch.h"

namespace khop {

void Batch::Clear(size_t type_count) {
  const auto clear = [](auto&... buffers) { (buffers.clear(), ...); };
  types.resize(type_count);
  for (VertexSet& type : types) clear(type.vertices, type.trees);
  trees.grows_apart = false;
  links.relation.reset();
  clear(trees.contexts, trees.times, links.sources, links.destinations, links.negatives);
  clear(links.targets.sources, links.targets.destinations, links.targets.times);
}

int64_t Batch::CountVertices() const {
  int64_t count = 0;
  for (const VertexSet& type : types) count += std::ssize(type.vertices);
  return count;
}

int64_t Batch::CountEdges() const {
  int64_t count = 0;
  for (const std::vector<EdgeSet>& hop : hops) {
    for (const EdgeSet& edges : hop) count += std::ssize(edges.sources);
  }
  return count;
}

size_t Batch::CountBytes() const {
  size_t bytes = sizeof(Batch) + seed_ordinals.size_bytes() + CountVertices() * sizeof(Vertex);
  for (const VertexSet& type : types) bytes += type.trees.size_bytes();
  for (const std::vector<EdgeSet>& hop : hops) {
    for (const EdgeSet& edges : hop) {
      bytes += edges.offsets.size_bytes() + edges.sources.size_bytes() + edges.rows.size_bytes();
      for (const Buffer<std::byte>& column : edges.columns) bytes += column.size();
    }
  }
  for (const Buffer<std::byte>& column : columns) bytes += column.size();
  return bytes;
}

}  // namespace khop
