#pragma once

#include <memory>
#include <string>

#include "base/access.h"
#include "base/files.h"
#include "base/network.h"
#include "graph/schema.h"

namespace khop {

class Lease;
class RpcServer;

struct ServerOptions {
  Path graph;
  ShardSpec shard;
  // grpc://HOST:PORT, file:///DIR or a folder's path.
  std::string tracker;
  HostPort listen{.host = "127.0.0.1"};
  // The host that clients are told to call. If empty it is that of `listen`, and for a wildcard
  // this host's address toward the tracker, or else its first address that is not loopback.
  std::string advertise;
  Access access;
};

// Serves one shard to any number of clients, and keeps it listed with a tracker, until destroyed.
class ShardServer {
 public:
  static absl::StatusOr<std::unique_ptr<ShardServer>> Start(const ServerOptions& options);
  ~ShardServer();

  // As published to the tracker.
  const std::string& address() const { return address_; }

 private:
  ShardServer();

  std::string address_;
  std::unique_ptr<RpcServer> server_;
  // Last, so that the entry is withdrawn before the server stops.
  std::unique_ptr<Lease> lease_;
};

}  // namespace khop
