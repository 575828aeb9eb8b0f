#pragma once

#include "graph/stored_graph.h"
#include "proto/shard.pb.h"

// Refuses a request past proto/limits.h, before anything is allocated for its answer. Rows are
// checked later, as they are read.
namespace khop {

absl::Status CheckRequest(const StoredGraph& graph, const rpc::FindRequest& request);
absl::Status CheckRequest(const StoredGraph& graph, const rpc::SampleRequest& request);
absl::Status CheckRequest(const StoredGraph& graph, const rpc::GatherRequest& request);
absl::Status CheckRequest(const StoredGraph& graph, const rpc::ReduceRequest& request);

}  // namespace khop
