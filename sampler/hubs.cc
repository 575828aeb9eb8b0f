#include "sampler/hubs.h"

#include <algorithm>

#include "sampler/adjacency.h"

namespace khop {
namespace {

template <typename Word>
absl::StatusOr<size_t> Count(Adjacency<Word>& adjacency, const SampleSpec& spec,
                             std::span<const Vertex> vertices, const PerVertex& each) {
  PerTile<std::span<const Word>> lists;
  size_t total = 0;
  for (size_t done = 0; done < vertices.size(); done += lists.size()) {
    const size_t size = std::min(vertices.size() - done, lists.size());
    KHOP_RETURN_IF_ERROR(
        adjacency.Read(vertices.subspan(done, size), each.Part(done, size).times, lists.data()));
    for (size_t i = 0; i < size; ++i) total += spec.MostEdges(lists[i].size());
  }
  return total;
}

template <typename Word>
absl::StatusOr<size_t> Take(Adjacency<Word>& adjacency, bool with_edge_rows, const Hub& hub,
                            EdgeWindow window, Neighbours& out) {
  std::span<const Word> list;
  KHOP_RETURN_IF_ERROR(adjacency.Read({&hub.vertex, 1}, hub.own.times, &list));
  if (window.first > list.size()) {
    return Invalid("the vertex ", Number(hub.vertex), " has ", list.size(),
                   " edges, too few to skip ", window.first);
  }
  const size_t size = std::min(window.size, list.size() - window.first);
  std::ranges::transform(list.subspan(window.first, size), out.sources.extend(size),
                         [](Word source) { return static_cast<Vertex>(source); });
  if (with_edge_rows) {
    int64_t next = 0;
    adjacency.FindFirstRows({&hub.vertex, 1}, &list, &next);
    next += static_cast<int64_t>(window.first);
    std::generate_n(out.edge_rows.extend(size), size, [&] { return Row{next++}; });
  }
  return list.size();
}

}  // namespace

absl::StatusOr<size_t> CountSampledEdges(const StoredGraph& graph, const SampleSpec& spec,
                                         std::span<const Vertex> vertices, const PerVertex& each) {
  return WithAdjacency(graph, spec.relation,
                       [&](auto adjacency) { return Count(adjacency, spec, vertices, each); });
}

absl::StatusOr<size_t> TakeEdges(const StoredGraph& graph, const SampleSpec& spec, const Hub& hub,
                                 EdgeWindow window, Neighbours& out) {
  return WithAdjacency(graph, spec.relation, [&](auto adjacency) {
    return Take(adjacency, spec.with_edge_rows, hub, window, out);
  });
}

}  // namespace khop
