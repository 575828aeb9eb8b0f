#pragma once

#include "absl/functional/function_ref.h"
#include "graph/stored_graph.h"
#include "proto/shard.pb.h"

// From a request to its replies, in pieces of bounded size. A request must have passed
// `CheckRequest`, and its rows are checked here.
namespace khop {

// Takes one reply, and whether it is known to be the last. A failure ends the answer.
template <typename Reply>
using Send = absl::FunctionRef<absl::Status(const Reply& reply, bool is_last)>;

absl::Status Answer(const StoredGraph& graph, const rpc::FindRequest& request,
                    Send<rpc::FindReply> send);
absl::Status Answer(const StoredGraph& graph, const rpc::SampleRequest& request,
                    Send<rpc::SampleReply> send);
absl::Status Answer(const StoredGraph& graph, const rpc::GatherRequest& request,
                    Send<rpc::GatherReply> send);
absl::Status Answer(const StoredGraph& graph, const rpc::ReduceRequest& request,
                    Send<rpc::ReduceReply> send);

// About the most memory that `Answer` holds at once.
size_t BytesToAnswer(const Schema& schema, const rpc::FindRequest& request);
size_t BytesToAnswer(const Schema& schema, const rpc::SampleRequest& request);
size_t BytesToAnswer(const Schema& schema, const rpc::GatherRequest& request);
size_t BytesToAnswer(const Schema& schema, const rpc::ReduceRequest& request);

}  // namespace khop
