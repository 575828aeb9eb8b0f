#include "ingest/order/locality_order.h"

#include <algorithm>
#include <numeric>

#include "ingest/groups.h"
#include "ingest/order/bisection.h"
#include "ingest/order/coarsening.h"

namespace khop {
namespace {

// METIS needs many times a graph's memory, so it gets no more vertices than this.
constexpr uint32_t kMaxBisected = 1 << 15;
// A cluster may take this share of the graph: enough for a natural community to stay whole.
constexpr uint64_t kClusterParts = 512;

absl::StatusOr<Array<uint32_t>> Order(const WeightedGraph& graph, uint64_t cluster_parts,
                                      const ProgressObserver& observer) {
  if (graph.size() <= kMaxBisected) {
    Clustering singletons{Array<uint32_t>(graph.size()), graph.size()};
    std::iota(singletons.cluster_of.begin(), singletons.cluster_of.end(), 0);
    return OrderByBisection(Contract(graph, singletons, observer).view(), observer);
  }
  const Clustering clusters = FindClusters(graph, cluster_parts, observer);
  // Larger clusters make sure that the recursion ends.
  if (clusters.count > graph.size() - graph.size() / 8) cluster_parts = (cluster_parts + 1) / 2;
  KHOP_ASSIGN_OR_RETURN(const Array<uint32_t> coarse_order,
                        Order(Contract(graph, clusters, observer).view(), cluster_parts, observer));
  const Groups members(clusters.cluster_of, clusters.count);
  Array<uint32_t> order;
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

absl::StatusOr<Array<uint32_t>> OrderByLocality(const WeightedGraph& graph,
                                                const ProgressObserver& observer) {
  return Order(graph, kClusterParts, observer);
}

}  // namespace khop
