#include "server/shard_service.h"

#include <glog/logging.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <functional>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "base/rpc.h"
#include "proto/health.pb.h"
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
  using Serve = std::function<absl::Status(Admission::Ticket&, const CallLine&,
                                           const grpc::ByteBuffer&, grpc::ServerWriter<Reply>&)>;

  TicketedHandler(Admission& admission, Serve serve)
      : admission_(admission), serve_(std::move(serve)) {}

  void RunHandler(const HandlerParameter& call) override {
    GrpcLine line(*static_cast<grpc::ServerContext*>(call.server_context));
    Admission::Ticket ticket(admission_, line);
    const auto answer = [&](TicketedHandler* /*self*/, grpc::ServerContext* /*context*/,
                            const grpc::ByteBuffer* request, grpc::ServerWriter<Reply>* writer) {
      const absl::Status status = serve_(ticket, line, *request, *writer);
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

size_t EdgesIn(const google::protobuf::Message& /*reply*/) { return 0; }
size_t EdgesIn(const rpc::SampleReply& reply) {
  return reply.neighbours().data().size() / reply.neighbours().width();
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

ShardService::ShardService(std::shared_ptr<const StoredGraph> graph, const Capacity& capacity)
    : graph_(std::move(graph)), admission_(capacity) {
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  AddQuickCall("/khop.rpc.Shard/Describe", &ShardService::Describe);
  AddQuickCall("/khop.rpc.Shard/GetManifest", &ShardService::GetManifest);
  AddWork<rpc::FindRequest, rpc::FindReply>("/khop.rpc.Shard/Find", CallKind::kFind);
  AddWork<rpc::SampleRequest, rpc::SampleReply>("/khop.rpc.Shard/Sample", CallKind::kSample);
  AddWork<rpc::GatherRequest, rpc::GatherReply>("/khop.rpc.Shard/Gather", CallKind::kGather);
  AddWork<rpc::ReduceRequest, rpc::ReduceReply>("/khop.rpc.Shard/Reduce", CallKind::kReduce);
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
void ShardService::AddWork(const char* name, CallKind call) {
  const auto serve = [this, call](Admission::Ticket& ticket, const CallLine& line,
                                  const grpc::ByteBuffer& bytes,
                                  grpc::ServerWriter<Reply>& writer) {
    WorkCounters::Meter meter(counters_, call, bytes.Length());
    absl::Status status = Serve<Request>(ticket, meter, bytes, writer);
    const Seconds latency = meter.End(status.code());
    VLOG_IF(1, !status.ok() || VLOG_IS_ON(2))
        << kCallNames[static_cast<size_t>(call)] << " from " << line.Peer() << " took "
        << 1000 * latency.count() << " ms: " << absl::Utf8SafeCHexEscape(status.ToString());
    return status;
  };
  AddMethod(new grpc::internal::RpcServiceMethod(name, grpc::internal::RpcMethod::SERVER_STREAMING,
                                                 new TicketedHandler<Reply>(admission_, serve)));
}

void ShardService::Introduce(const rpc::ServerEntry& entry, const Path& graph_path,
                             const std::string& metrics_url) {
  const Schema& schema = graph_->schema();
  const auto count = [&](const auto& named, auto& out) {
    out.set_name(named.name);
    out.set_count(schema.tables[named.table].RowsIn(graph_->range()));
  };
  *description_.mutable_entry() = entry;
  description_.set_graph_path(graph_path.native());
  for (const VertexType& type : schema.types) count(type, *description_.add_vertices());
  for (const Relation& relation : schema.relations) count(relation, *description_.add_edges());
  description_.set_training_vertices(schema.SplitSize(kTrainSplit, graph_->range()));
  for (const VertexType& type : schema.types) {
    for (const Split& split : type.splits) {
      rpc::Description::Split& described = *description_.add_splits();
      described.set_type(type.name);
      count(split, described);
    }
  }
  for (int chunk = graph_->range().begin; chunk < graph_->range().end; ++chunk) {
    description_.set_stored_bytes(description_.stored_bytes() +
                                  graph_->chunk(chunk).file().bytes().size());
  }
  description_.set_version(KHOP_VERSION);
  description_.set_metrics_url(metrics_url);
  description_.set_start_time(absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()));
  introduced_.Notify();
}

grpc::Status ShardService::Describe(rpc::Description& reply) const {
  if (!introduced_.HasBeenNotified()) return {grpc::UNAVAILABLE, "the server is starting"};
  reply = description_;
  counters_.Report(*reply.mutable_since_start(), *reply.mutable_recent());
  for (const rpc::Work::Call& call : reply.since_start().calls()) {
    reply.set_requests(reply.requests() + call.requests());
  }
  reply.set_sampled_edges(reply.since_start().sampled_edges());
  reply.set_active(admission_.load().calls);
  reply.set_queued(admission_.queued());
  reply.set_resident_bytes(ResidentBytes());
  reply.set_cpu_seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return grpc::Status::OK;
}

grpc::Status ShardService::GetManifest(rpc::ManifestReply& reply) const {
  reply.set_content(graph_->manifest());
  return grpc::Status::OK;
}

template <typename Request, typename Reply>
absl::Status ShardService::Serve(Admission::Ticket& ticket, WorkCounters::Meter& meter,
                                 const grpc::ByteBuffer& bytes,
                                 grpc::ServerWriter<Reply>& writer) try {
  // gRPC also hands over a call that was cancelled before its request came.
  if (!bytes.Valid()) return absl::CancelledError("the request did not arrive");
  KHOP_RETURN_IF_ERROR(ticket.Reserve(bytes.Length()));
  KHOP_RETURN_IF_ERROR(ticket.AwaitTurn());
  Request request;
  KHOP_RETURN_IF_ERROR(ParseRequest(bytes, request));
  if (request.fingerprint() != graph_->schema().fingerprint) {
    return Refused(request.fingerprint().empty() ? "the request lacks the graph's fingerprint, "
                                                 : "this server holds another graph, ",
                   graph_->schema().fingerprint);
  }
  graph_->WatchFiles();
  KHOP_RETURN_IF_ERROR(CheckRequest(*graph_, request));
  KHOP_RETURN_IF_ERROR(ticket.Reserve(BytesToAnswer(graph_->schema(), request)));
  return Answer(*graph_, request, [&](const Reply& reply, bool is_last) {
    meter.CountReply(reply.ByteSizeLong(), EdgesIn(reply));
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
