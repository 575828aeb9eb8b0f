#include "server/shard_service.h"

#include "base/rpc.h"
#include "server/answers.h"

namespace khop {

void ShardService::Introduce(const rpc::ServerEntry& entry, const Path& graph_path) {
  const Schema& schema = graph_->schema();
  const auto count = [&](const auto& named, rpc::Description::Count& out) {
    out.set_name(named.name);
    out.set_count(schema.tables[named.table].RowsIn(graph_->range()));
  };
  *description_.mutable_entry() = entry;
  description_.set_graph_path(graph_path.native());
  for (const VertexType& type : schema.types) count(type, *description_.add_vertices());
  for (const Relation& relation : schema.relations) count(relation, *description_.add_edges());
  description_.set_training_vertices(schema.SplitSize(kTrainSplit, graph_->range()));
  introduced_.Notify();
}

grpc::Status ShardService::Describe(grpc::ServerContext* /*context*/,
                                    const rpc::DescribeRequest* /*request*/,
                                    rpc::Description* reply) {
  if (!introduced_.HasBeenNotified()) return {grpc::UNAVAILABLE, "the server is starting"};
  *reply = description_;
  reply->set_requests(requests_);
  reply->set_sampled_edges(sampled_edges_);
  return grpc::Status::OK;
}

grpc::Status ShardService::GetManifest(grpc::ServerContext* /*context*/,
                                       const rpc::ManifestRequest* /*request*/,
                                       rpc::ManifestReply* reply) {
  reply->set_content(graph_->manifest());
  return grpc::Status::OK;
}

template <typename Request, typename Reply>
grpc::Status ShardService::Serve(const Request& request, grpc::ServerWriter<Reply>& writer) try {
  ++requests_;
  if (request.fingerprint() != graph_->schema().fingerprint) {
    return ToGrpc(Refused("this server holds another graph, ", graph_->schema().fingerprint));
  }
  return ToGrpc(Answer(*graph_, request, [&](const Reply& reply, bool is_last) {
    if constexpr (std::is_same_v<Reply, rpc::SampleReply>) {
      sampled_edges_ +=
          static_cast<int64_t>(reply.neighbours().data().size() / reply.neighbours().width());
    }
    // The last reply travels with the status, which saves a write.
    grpc::WriteOptions options;
    if (is_last) options.set_last_message();
    return writer.Write(reply, options) ? absl::OkStatus() : absl::CancelledError("client left");
  }));
} catch (const std::bad_alloc&) {
  return {grpc::RESOURCE_EXHAUSTED, "the server ran out of memory; lower the batch size"};
}

grpc::Status ShardService::Find(grpc::ServerContext* /*context*/, const rpc::FindRequest* request,
                                grpc::ServerWriter<rpc::FindReply>* writer) {
  return Serve(*request, *writer);
}

grpc::Status ShardService::Sample(grpc::ServerContext* /*context*/,
                                  const rpc::SampleRequest* request,
                                  grpc::ServerWriter<rpc::SampleReply>* writer) {
  return Serve(*request, *writer);
}

grpc::Status ShardService::Gather(grpc::ServerContext* /*context*/,
                                  const rpc::GatherRequest* request,
                                  grpc::ServerWriter<rpc::GatherReply>* writer) {
  return Serve(*request, *writer);
}

}  // namespace khop
