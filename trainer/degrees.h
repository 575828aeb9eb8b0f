#pragma once

#include <memory>
#include <vector>

#include "client/client.h"
#include "client/gcn_weights.h"
#include "trainer/ddp/group.h"

namespace khop {

// By vertex, from one pass over all edges that the ranks share. A stored self-loop keeps its
// weight, as in PyG, and any other weighs 1. Refuses negative weights, and weights that are all
// zero.
absl::StatusOr<std::vector<Degree>> SumEdgeWeights(const std::shared_ptr<const Client>& client,
                                                   Group& group);

}  // namespace khop
