#pragma once

#include <memory>
#include <string>

#include "base/access.h"
#include "base/network.h"
#include "base/patience.h"
#include "base/status.h"

namespace grpc {
class ChannelInterface;
class ClientContext;
class Server;
class ServerBuilder;
class Service;
class Status;
}  // namespace grpc

// Every gRPC channel and server of khop is set up here.
namespace khop {

class DualPort;

// The largest reply. Most come in far smaller pieces.
inline constexpr int kMaxMessageBytes = 256 << 20;

// For calls that do no real work, whose callers try again.
inline constexpr Seconds kQuickCallTimeout{2};

std::shared_ptr<grpc::ChannelInterface> OpenChannel(const std::string& address,
                                                    const Access& access = {});

void SetTimeout(grpc::ClientContext& context, Seconds timeout);

grpc::Status ToGrpc(const absl::Status& status);
// UNAUTHENTICATED exactly when one side refused the other's credentials, in the handshake or after.
absl::Status FromGrpc(const grpc::Status& status);

// What gRPC itself may spend on one server's calls.
struct RpcLimits {
  int request_bytes = 64 << 10;
  // Calls beyond these threads fail with RESOURCE_EXHAUSTED.
  int threads = 256;
  size_t buffer_bytes = size_t{256} << 20;
};

// Serves one service and gRPC's reflection to the callers that `access` admits, and gRPC's health
// check to anyone. Destruction lets calls finish for a moment, then cancels the rest.
class RpcServer {
 public:
  // Port 0 takes a free one. Beyond loopback, `access` must be fit for a network.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const HostPort& listen,
                                                          std::shared_ptr<grpc::Service> service,
                                                          const Access& access = {},
                                                          const RpcLimits& limits = {});
  ~RpcServer();

  // The numeric address that it listens on.
  const HostPort& address() const { return address_; }

  // From now on the health check says NOT_SERVING. Calls are still answered.
  void BeginDraining();

 private:
  RpcServer();

  absl::Status ListenPlainly(grpc::ServerBuilder& builder, const Access& access);
  absl::Status ListenWithTls(grpc::ServerBuilder& builder, const Access& access);

  std::shared_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
  // Only with TLS. Otherwise gRPC listens itself.
  std::unique_ptr<DualPort> port_;
  HostPort address_;
};

}  // namespace khop
