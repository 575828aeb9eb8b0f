#include "base/rpc.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <mutex>

#include "base/certificates.h"
#include "base/dual_port.h"
#include "base/rpc_access.h"

namespace khop {
namespace {

std::chrono::system_clock::time_point After(Seconds timeout) {
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::system_clock::duration>(timeout);
}

absl::Status CannotListen(std::string_view cause) {
  return Refused(cause, "; give --listen a free port on one of this host's addresses");
}

}  // namespace

std::shared_ptr<grpc::ChannelInterface> OpenChannel(const std::string& address,
                                                    const Access& access) {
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
  if (access.credentials().uses_tls()) arguments.SetSslTargetNameOverride(kServerName);
  return grpc::CreateCustomChannel("dns:///" + address, ClientCredentials(address, access),
                                   arguments);
}

void SetTimeout(grpc::ClientContext& context, Seconds timeout) {
  context.set_deadline(After(timeout));
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status FromGrpc(const grpc::Status& status) {
  if (status.error_code() == grpc::UNAVAILABLE) {
    if (const std::optional<std::string> refusal = ExplainHandshake(status.error_message())) {
      return absl::UnauthenticatedError(*refusal);
    }
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::Start(const HostPort& listen,
                                                            std::shared_ptr<grpc::Service> service,
                                                            const Access& access,
                                                            const RpcLimits& limits) {
  std::unique_ptr<RpcServer> server(new RpcServer);
  server->service_ = std::move(service);
  server->address_ = listen;
  // Given a name, gRPC is content with any one of its addresses, and so can miss a taken port.
  KHOP_ASSIGN_OR_RETURN(server->address_.host, Resolve(listen.host));
  if (!IsLoopback(server->address_.host)) {
    KHOP_RETURN_IF_ERROR(Within(access.CheckFitForNetwork(), "will not listen on ", listen.host));
  }
  static std::once_flag conventions_enabled;
  std::call_once(conventions_enabled, [] {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(limits.request_bytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(limits.threads).Resize(limits.buffer_bytes));
  builder.RegisterService(server->service_.get());
  KHOP_RETURN_IF_ERROR(access.credentials().uses_tls() ? server->ListenWithTls(builder, access)
                                                       : server->ListenPlainly(builder, access));
  return server;
}

absl::Status RpcServer::ListenPlainly(grpc::ServerBuilder& builder, const Access& access) {
  int port = 0;
  builder.AddListeningPort(address_.ToString(), PlainServerCredentials(access), &port);
  server_ = builder.BuildAndStart();
  if (server_ == nullptr) {
    // gRPC does not say why, but the same attempt of our own does.
    const absl::Status cause = ListenOn(address_).status();
    return CannotListen(cause.ok() ? "cannot listen on " + address_.ToString() : cause.message());
  }
  address_.port = port;
  return absl::OkStatus();
}

absl::Status RpcServer::ListenWithTls(grpc::ServerBuilder& builder, const Access& access) {
  absl::StatusOr<std::unique_ptr<DualPort>> port = DualPort::Open(address_);
  if (!port.ok()) return CannotListen(port.status().message());
  using Entrance = grpc::experimental::PassiveListener;
  std::unique_ptr<Entrance> tls;
  std::unique_ptr<Entrance> plain;
  builder.experimental().AddPassiveListener(TlsServerCredentials(access), tls);
  builder.experimental().AddPassiveListener(PlainServerCredentials(access), plain);
  server_ = builder.BuildAndStart();
  if (server_ == nullptr) {
    return Refused("gRPC cannot serve with these credentials; GRPC_VERBOSITY=INFO tells why");
  }
  port_ = *std::move(port);
  address_.port = port_->port();
  port_->Start([tls = std::shared_ptr(std::move(tls)), plain = std::shared_ptr(std::move(plain))](
                   Descriptor connection, bool is_tls) {
    // If this fails, the client connects again.
    (is_tls ? tls : plain)->AcceptConnectedFd(connection.release()).IgnoreError();
  });
  return absl::OkStatus();
}

void RpcServer::BeginDraining() { server_->GetHealthCheckService()->Shutdown(); }

RpcServer::RpcServer() = default;

RpcServer::~RpcServer() {
  if (server_ == nullptr) return;
  BeginDraining();
  port_.reset();
  server_->Shutdown(After(Seconds(2)));
}

}  // namespace khop
