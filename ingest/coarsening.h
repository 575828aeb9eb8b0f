#pragma once

#include "ingest/weighted_graph.h"

namespace khop {

// A cluster for each vertex, numbered densely.
struct Clustering {
  Buffer<uint32_t> cluster_of;
  uint32_t count = 0;
};

// Size-constrained label propagation (Meyerhenke, Sanders and Schulz, 2014). No cluster grows past
// a `parts`-th of the load. It reads the edges front to back, and keeps a few words per vertex.
Clustering FindClusters(const WeightedGraph& graph, uint64_t parts);

// The graph of the clusters. Each keeps only its heaviest edges, which bounds the result and drops
// mostly noise, so an edge may be listed at only one of its ends.
OwnedGraph Contract(const WeightedGraph& graph, const Clustering& clustering);

}  // namespace khop
