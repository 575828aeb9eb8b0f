#pragma once

#include <atomic>
#include <memory>

#include "absl/synchronization/notification.h"
#include "graph/stored_graph.h"
#include "proto/shard.grpc.pb.h"

namespace khop {

// Answers the calls of proto/shard.proto from one shard. Its only state is its counters.
class ShardService final : public rpc::Shard::Service {
 public:
  explicit ShardService(std::shared_ptr<const StoredGraph> graph) : graph_(std::move(graph)) {}

  // Call once, when the server's address is known. Until then `Describe` is unavailable.
  void Introduce(const rpc::ServerEntry& entry, const Path& graph_path);

  grpc::Status Describe(grpc::ServerContext* context, const rpc::DescribeRequest* request,
                        rpc::Description* reply) override;
  grpc::Status GetManifest(grpc::ServerContext* context, const rpc::ManifestRequest* request,
                           rpc::ManifestReply* reply) override;
  grpc::Status Find(grpc::ServerContext* context, const rpc::FindRequest* request,
                    grpc::ServerWriter<rpc::FindReply>* writer) override;
  grpc::Status Sample(grpc::ServerContext* context, const rpc::SampleRequest* request,
                      grpc::ServerWriter<rpc::SampleReply>* writer) override;
  grpc::Status Gather(grpc::ServerContext* context, const rpc::GatherRequest* request,
                      grpc::ServerWriter<rpc::GatherReply>* writer) override;

 private:
  template <typename Request, typename Reply>
  grpc::Status Serve(const Request& request, grpc::ServerWriter<Reply>& writer);

  std::shared_ptr<const StoredGraph> graph_;
  absl::Notification introduced_;
  rpc::Description description_;
  std::atomic<int64_t> requests_ = 0;
  std::atomic<int64_t> sampled_edges_ = 0;
};

}  // namespace khop
