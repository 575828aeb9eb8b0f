#pragma once

#include "graph/stored_graph.h"

namespace khop {

// The vertex that the user calls `id`, or `kNoVertex`. The shard must hold `IndexChunkOf(id)`.
absl::StatusOr<Vertex> FindVertex(const StoredGraph& graph, int type, UserId id);

}  // namespace khop
