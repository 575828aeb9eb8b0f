#pragma once

#include "base/status.h"
#include "ingest/order/weighted_graph.h"
#include "ingest/progress.h"

namespace khop {

// The vertices in an order in which any long run has few edges to the rest, and its share of the
// training vertices. It depends on the graph alone.
absl::StatusOr<Array<uint32_t>> OrderByLocality(const WeightedGraph& graph,
                                                const ProgressObserver& observer = {});

}  // namespace khop
