#pragma once

#include <span>

#include "graph/stored_graph.h"

namespace khop {

// The vertex that the user calls each of `ids`, or `kNoVertex`. The shard must hold their
// `IndexChunkOf`.
absl::Status FindVertices(const StoredGraph& graph, int type, std::span<const UserId> ids,
                          Vertex* out);

}  // namespace khop
