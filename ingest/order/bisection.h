#pragma once

#include "base/status.h"
#include "ingest/order/weighted_graph.h"
#include "ingest/progress.h"

namespace khop {

// The vertices of a small graph as the leaves of a tree of METIS bisections. An edge need be
// listed at only one of its ends.
absl::StatusOr<Array<uint32_t>> OrderByBisection(const WeightedGraph& graph,
                                                 const ProgressObserver& observer);

}  // namespace khop
