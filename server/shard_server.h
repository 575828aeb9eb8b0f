#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/access.h"
#include "base/files.h"
#include "base/network.h"
#include "graph/schema.h"

namespace khop {

class Lease;
class MetricsServer;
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
  // Where Prometheus may read the statistics, without credentials.
  std::optional<HostPort> metrics;
};

// Serves one shard to any number of clients, and keeps it listed with a tracker, until destroyed.
class ShardServer {
 public:
  static absl::StatusOr<std::unique_ptr<ShardServer>> Start(const ServerOptions& options);
  ~ShardServer();

  // As published to the tracker.
  const std::string& address() const { return address_; }
  // Empty if it serves none.
  const std::string& metrics_url() const { return metrics_url_; }

 private:
  ShardServer();

  std::string address_;
  std::string metrics_url_;
  std::unique_ptr<MetricsServer> metrics_;
  std::unique_ptr<RpcServer> server_;
  // Last, so that the entry is withdrawn before the server stops.
  std::unique_ptr<Lease> lease_;
};

}  // namespace khop
