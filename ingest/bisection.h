#pragma once

#include "base/status.h"
#include "ingest/weighted_graph.h"

namespace khop {

// The vertices of a small graph as the leaves of a tree of METIS bisections. An edge need be
// listed at only one of its ends.
absl::StatusOr<Buffer<uint32_t>> OrderByBisection(const WeightedGraph& graph);

}  // namespace khop
