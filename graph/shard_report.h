#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/stored_graph.h"

namespace khop {

struct ShardSize {
  int64_t vertices = 0;
  int64_t training_vertices = 0;
  int64_t edges = 0;
  // Those of its edges whose source lies in another shard.
  int64_t cut_edges = 0;
  int64_t bytes = 0;
};

// What each of `shards` servers would hold of a whole graph. It reads every edge.
absl::StatusOr<std::vector<ShardSize>> MeasureShards(const StoredGraph& graph, int shards);

// The share of their edges that is cut.
double ShareCut(std::span<const ShardSize> shards);

}  // namespace khop
