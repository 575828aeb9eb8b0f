#include "ingest/locality_order.h"

#include <algorithm>
#include <numeric>

#include "ingest/bisection.h"
#include "ingest/coarsening.h"
#include "ingest/groups.h"

namespace khop {
namespace {

// METIS needs many times a graph's memory, so it gets no more vertices than this.
constexpr uint32_t kMaxBisected = 1 << 15;
// A cluster may take this share of the graph: enough for a natural community to stay whole.
constexpr uint64_t kClusterParts = 512;

absl::StatusOr<Buffer<uint32_t>> Order(const WeightedGraph& graph, uint64_t cluster_parts) {
  if (graph.size() <= kMaxBisected) {
    Clustering singletons{Buffer<uint32_t>(graph.size()), graph.size()};
    std::iota(singletons.cluster_of.begin(), singletons.cluster_of.end(), 0);
    return OrderByBisection(Contract(graph, singletons).view());
  }
  const Clustering clusters = FindClusters(graph, cluster_parts);
  // Larger clusters make sure that the recursion ends.
  if (clusters.count > graph.size() - graph.size() / 8) cluster_parts = (cluster_parts + 1) / 2;
  KHOP_ASSIGN_OR_RETURN(const Buffer<uint32_t> coarse_order,
                        Order(Contract(graph, clusters).view(), cluster_parts));
  const Groups members(clusters.cluster_of, clusters.count);
  Buffer<uint32_t> order;
  for (const uint32_t cluster : coarse_order) {
    order.append(members.Of(cluster));
    // Batches touch the vertices of high degree most, and side by side those share cache lines.
    if (!graph.weights.empty()) continue;
    std::ranges::stable_sort(std::span(order).last(members.Of(cluster).size()), {},
                             [&](uint32_t vertex) { return graph.loads[vertex].bytes; });
  }
  return order;
}

}  // namespace

absl::StatusOr<Buffer<uint32_t>> OrderByLocality(const WeightedGraph& graph) {
  return Order(graph, kClusterParts);
}

}  // namespace khop
