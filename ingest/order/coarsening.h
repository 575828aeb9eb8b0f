#pragma once

#include "ingest/order/weighted_graph.h"
#include "ingest/progress.h"

namespace khop {

// A cluster for each vertex, numbered densely.
struct Clustering {
  Array<uint32_t> cluster_of;
  uint32_t count = 0;
};

// Size-constrained label propagation (Meyerhenke, Sanders and Schulz, 2014). No cluster grows past
// a `parts`-th of the load. It reads the edges front to back, and keeps a few words per vertex.
Clustering FindClusters(const WeightedGraph& graph, uint64_t parts,
                        const ProgressObserver& observer);

// The graph of the clusters. Each keeps only its heaviest edges, which bounds the result and drops
// mostly noise, so an edge may be listed at only one of its ends.
OwnedGraph Contract(const WeightedGraph& graph, const Clustering& clustering,
                    const ProgressObserver& observer);

}  // namespace khop
