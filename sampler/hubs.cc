#include "sampler/hubs.h"

#include <algorithm>
#include <array>

#include "sampler/adjacency.h"

namespace khop {
namespace {

template <typename Word>
absl::StatusOr<size_t> Count(Adjacency<Word> adjacency, size_t limit,
                             std::span<const Vertex> vertices) {
  std::array<std::span<const Word>, kTileVertices> lists;
  size_t total = 0;
  while (!vertices.empty()) {
    const size_t size = std::min(vertices.size(), lists.size());
    KHOP_RETURN_IF_ERROR(adjacency.Read(vertices.first(size), lists.data()));
    for (size_t i = 0; i < size; ++i) total += std::min(lists[i].size(), limit);
    vertices = vertices.subspan(size);
  }
  return total;
}

template <typename Word>
absl::StatusOr<size_t> Take(Adjacency<Word> adjacency, bool with_edge_rows, Vertex hub,
                            EdgeWindow window, Neighbours& out) {
  std::span<const Word> list;
  KHOP_RETURN_IF_ERROR(adjacency.Read({&hub, 1}, &list));
  if (window.first > list.size()) {
    return Invalid("the vertex ", Number(hub), " has ", list.size(), " edges, too few to skip ",
                   window.first);
  }
  const size_t size = std::min(window.size, list.size() - window.first);
  std::ranges::transform(list.subspan(window.first, size), out.sources.extend(size),
                         [](Word source) { return static_cast<Vertex>(source); });
  if (with_edge_rows) {
    int64_t next = 0;
    adjacency.FindFirstRows({&hub, 1}, &list, &next);
    next += static_cast<int64_t>(window.first);
    std::generate_n(out.edge_rows.extend(size), size, [&] { return Row{next++}; });
  }
  return list.size();
}

}  // namespace

absl::StatusOr<size_t> CountSampledEdges(const StoredGraph& graph, const SampleSpec& spec,
                                         std::span<const Vertex> vertices) {
  const Relation& relation = graph.schema().relations[spec.relation];
  const size_t limit = EdgeLimitOf(spec.fanout);
  return graph.schema().IsNarrow(relation) ? Count<uint32_t>({graph, relation}, limit, vertices)
                                           : Count<uint64_t>({graph, relation}, limit, vertices);
}

absl::StatusOr<size_t> TakeEdges(const StoredGraph& graph, const SampleSpec& spec, Vertex hub,
                                 EdgeWindow window, Neighbours& out) {
  const Relation& relation = graph.schema().relations[spec.relation];
  return graph.schema().IsNarrow(relation)
             ? Take<uint32_t>({graph, relation}, spec.with_edge_rows, hub, window, out)
             : Take<uint64_t>({graph, relation}, spec.with_edge_rows, hub, window, out);
}

}  // namespace khop
