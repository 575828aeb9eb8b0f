#pragma once

#include <memory>

#include "client/shard.h"
#include "graph/stored_graph.h"

namespace khop {

// Runs a server's kernels on a server's files, in the caller's own thread.
std::unique_ptr<Shard> NewMappedShard(std::shared_ptr<const StoredGraph> graph);

}  // namespace khop
