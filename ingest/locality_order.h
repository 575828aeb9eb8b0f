#pragma once

#include "base/status.h"
#include "ingest/weighted_graph.h"

namespace khop {

// The vertices in an order in which any long run has few edges to the rest, and its share of the
// training vertices. It depends on the graph alone.
absl::StatusOr<Buffer<uint32_t>> OrderByLocality(const WeightedGraph& graph);

}  // namespace khop
