#include "base/rpc.h"

#include <grpcpp/grpcpp.h>

namespace khop {
namespace {

std::chrono::system_clock::time_point After(Seconds timeout) {
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::system_clock::duration>(timeout);
}

}  // namespace

std::shared_ptr<grpc::ChannelInterface> OpenChannel(const std::string& address,
                                                    const Access& /*access*/) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // A cluster's own traffic must not follow `http_proxy` out of the cluster.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Peers start in any order, and gRPC's own back-off would grow to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Callers retry, on another server if need be, so gRPC need not keep a copy of each request.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return grpc::CreateCustomChannel("dns:///" + address, grpc::InsecureChannelCredentials(),
                                   arguments);
}

void SetTimeout(grpc::ClientContext& context, Seconds timeout) {
  context.set_deadline(After(timeout));
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const HostPort& listen,
                                                            std::shared_ptr<grpc::Service> service,
                                                            const Access& /*access*/,
                                                            const RpcLimits& limits) {
  // Given a name, gRPC is content with any one of its addresses, and so can miss a taken port.
  HostPort address = listen;
  KHOP_ASSIGN_OR_RETURN(address.host, Resolve(listen.host));
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(limits.request_bytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(limits.threads).Resize(limits.buffer_bytes));
  int port = 0;
  builder.AddListeningPort(address.ToString(), grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(service.get());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    // gRPC does not say why, but the same attempt of our own does.
    const absl::Status cause = ListenOn(address).status();
    return Refused(cause.ok() ? "cannot listen on " + address.ToString() : cause.message(),
                   "; give --listen a free port on one of this host's addresses");
  }
  address.port = port;
  return std::make_unique<RpcServer>(std::move(service), std::move(server), std::move(address));
}

RpcServer::RpcServer(std::shared_ptr<grpc::Service> service, std::unique_ptr<grpc::Server> server,
                     HostPort address)
    : service_(std::move(service)), server_(std::move(server)), address_(std::move(address)) {}

RpcServer::~RpcServer() { server_->Shutdown(After(Seconds(2))); }

}  // namespace khop
