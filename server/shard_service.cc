#include "server/shard_service.h"

#include <functional>

#include "base/rpc.h"
#include "server/answers.h"
#include "server/request_checks.h"
#include "server/wire_checks.h"

namespace khop {
namespace {

class GrpcLine final : public CallLine {
 public:
  explicit GrpcLine(grpc::ServerContext& context) : context_(context) {}

  std::string Peer() const override { return context_.peer(); }
  bool IsDead() const override { return context_.IsCancelled(); }
  void HangUp() override { context_.TryCancel(); }

 private:
  grpc::ServerContext& context_;
};

// Runs a streaming call under a ticket. That outlasts the answer, because the last reply travels
// with the status, and the thread then still waits for its client.
template <typename Reply>
class TicketedHandler final : public grpc::internal::MethodHandler {
 public:
  using Serve = std::function<absl::Status(Admission::Ticket&, const grpc::ByteBuffer&,
                                           grpc::ServerWriter<Reply>&)>;

  TicketedHandler(Admission& admission, Serve serve)
      : admission_(admission), serve_(std::move(serve)) {}

  void RunHandler(const HandlerParameter& call) override {
    GrpcLine line(*static_cast<grpc::ServerContext*>(call.server_context));
    Admission::Ticket ticket(admission_, line);
    const auto answer = [&](TicketedHandler* /*self*/, grpc::ServerContext* /*context*/,
                            const grpc::ByteBuffer* request, grpc::ServerWriter<Reply>* writer) {
      const absl::Status status = serve_(ticket, *request, *writer);
      ticket.BeginDelivery();
      return ToGrpc(status);
    };
    Plain(answer, this).RunHandler(call);
  }

  void* Deserialize(grpc_call* call, grpc_byte_buffer* request, grpc::Status* status,
                    void** data) override {
    return Plain(nullptr, this).Deserialize(call, request, status, data);
  }

 private:
  using Plain = grpc::internal::ServerStreamingHandler<TicketedHandler, grpc::ByteBuffer, Reply>;

  Admission& admission_;
  Serve serve_;
};

}  // namespace

ShardService::ShardService(std::shared_ptr<const StoredGraph> graph, const Capacity& capacity)
    : graph_(std::move(graph)), admission_(capacity) {
  AddQuickCall("/khop.rpc.Shard/Describe", &ShardService::Describe);
  AddQuickCall("/khop.rpc.Shard/GetManifest", &ShardService::GetManifest);
  AddWork<rpc::FindRequest, rpc::FindReply>("/khop.rpc.Shard/Find");
  AddWork<rpc::SampleRequest, rpc::SampleReply>("/khop.rpc.Shard/Sample");
  AddWork<rpc::GatherRequest, rpc::GatherReply>("/khop.rpc.Shard/Gather");
}

// These bypass admission, so that a busy server is not taken for a dead one. Their requests have no
// fields, and are not parsed.
template <typename Reply>
void ShardService::AddQuickCall(const char* name,
                                grpc::Status (ShardService::*answer)(Reply&) const) {
  using grpc::internal::RpcMethod;
  const auto handle = [answer](ShardService* self, grpc::ServerContext* /*context*/,
                               const grpc::ByteBuffer* /*request*/,
                               Reply* reply) { return (self->*answer)(*reply); };
  AddMethod(new grpc::internal::RpcServiceMethod(
      name, RpcMethod::NORMAL_RPC,
      new grpc::internal::RpcMethodHandler<ShardService, grpc::ByteBuffer, Reply>(handle, this)));
}

template <typename Request, typename Reply>
void ShardService::AddWork(const char* name) {
  AddMethod(new grpc::internal::RpcServiceMethod(
      name, grpc::internal::RpcMethod::SERVER_STREAMING,
      new TicketedHandler<Reply>(admission_,
                                 std::bind_front(&ShardService::Serve<Request, Reply>, this))));
}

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

grpc::Status ShardService::Describe(rpc::Description& reply) const {
  if (!introduced_.HasBeenNotified()) return {grpc::UNAVAILABLE, "the server is starting"};
  reply = description_;
  reply.set_requests(requests_);
  reply.set_sampled_edges(sampled_edges_);
  return grpc::Status::OK;
}

grpc::Status ShardService::GetManifest(rpc::ManifestReply& reply) const {
  reply.set_content(graph_->manifest());
  return grpc::Status::OK;
}

template <typename Request, typename Reply>
absl::Status ShardService::Serve(Admission::Ticket& ticket, const grpc::ByteBuffer& bytes,
                                 grpc::ServerWriter<Reply>& writer) try {
  ++requests_;
  KHOP_RETURN_IF_ERROR(ticket.Reserve(bytes.Length()));
  KHOP_RETURN_IF_ERROR(ticket.AwaitTurn());
  Request request;
  KHOP_RETURN_IF_ERROR(ParseRequest(bytes, request));
  if (request.fingerprint() != graph_->schema().fingerprint) {
    return Refused("this server holds another graph, ", graph_->schema().fingerprint);
  }
  graph_->WatchFiles();
  KHOP_RETURN_IF_ERROR(CheckRequest(*graph_, request));
  KHOP_RETURN_IF_ERROR(ticket.Reserve(BytesToAnswer(graph_->schema(), request)));
  return Answer(*graph_, request, [&](const Reply& reply, bool is_last) {
    if constexpr (std::is_same_v<Reply, rpc::SampleReply>) {
      sampled_edges_ +=
          static_cast<int64_t>(reply.neighbours().data().size() / reply.neighbours().width());
    }
    // The last reply travels with the status, which saves a write.
    grpc::WriteOptions options;
    if (is_last) options.set_last_message();
    ticket.BeginDelivery();
    // This fails once the call is cancelled or has expired.
    if (!writer.Write(reply, options)) return absl::CancelledError("the client left");
    return is_last ? absl::OkStatus() : ticket.AwaitTurn();
  });
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("the server ran out of memory; try again, or add servers");
}

}  // namespace khop
