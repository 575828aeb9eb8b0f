#include "server/shard_server.h"

#include <glog/logging.h>

#include "absl/random/random.h"
#include "server/metrics.h"
#include "server/rpc_limits.h"
#include "server/shard_service.h"
#include "tracker/lease.h"

namespace khop {
namespace {

constexpr int kLeaseMs = 10'000;

absl::StatusOr<std::string> HostToPublish(const ServerOptions& options, const std::string& bound,
                                          const TrackerLocation& tracker) {
  if (!options.advertise.empty()) {
    if (IsLoopback(bound) && !IsLoopback(options.advertise)) {
      return Invalid("nobody could reach ", options.advertise, " while the server listens on ",
                     bound, "; add --listen 0.0.0.0 and --credentials");
    }
    return options.advertise;
  }
  if (!IsWildcard(bound)) return bound;
  if (const HostPort* address = std::get_if<HostPort>(&tracker)) {
    const absl::StatusOr<std::string> local = LocalAddressToward(address->host);
    if (local.ok() && !IsLoopback(*local)) return local;
  }
  return FirstExternalAddress().value_or("127.0.0.1");
}

rpc::ServerEntry NewEntry(const StoredGraph& graph, ShardSpec shard, const std::string& address) {
  rpc::ServerEntry entry;
  entry.set_incarnation(absl::Uniform<uint64_t>(absl::BitGen()));
  entry.set_fingerprint(graph.schema().fingerprint);
  entry.set_shard(shard.index);
  entry.set_shards(shard.count);
  entry.set_first_chunk(graph.range().begin);
  entry.set_end_chunk(graph.range().end);
  entry.set_address(address);
  entry.set_host_name(HostName());
  entry.set_host_id(HostId());
  entry.set_lease_ms(kLeaseMs);
  return entry;
}

}  // namespace

ShardServer::ShardServer() = default;

ShardServer::~ShardServer() {
  VLOG_IF(1, lease_ != nullptr) << "stopping";
  if (server_ != nullptr) server_->BeginDraining();
}

absl::StatusOr<std::unique_ptr<ShardServer>> ShardServer::Start(const ServerOptions& options) {
  KHOP_ASSIGN_OR_RETURN(const TrackerLocation tracker, ParseTrackerUri(options.tracker));
  KHOP_ASSIGN_OR_RETURN(const auto graph, StoredGraph::Open(options.graph, options.shard));
  const auto service = std::make_shared<ShardService>(graph);
  std::unique_ptr<ShardServer> server(new ShardServer);
  KHOP_ASSIGN_OR_RETURN(server->server_,
                        RpcServer::Start(options.listen, service, options.access, kShardRpcLimits));

  HostPort published = server->server_->address();
  KHOP_ASSIGN_OR_RETURN(published.host, HostToPublish(options, published.host, tracker));
  server->address_ = published.ToString();
  if (options.metrics) {
    KHOP_ASSIGN_OR_RETURN(server->metrics_, MetricsServer::Start(*options.metrics, service));
    HostPort metrics = server->metrics_->address();
    if (IsWildcard(metrics.host)) metrics.host = published.host;
    server->metrics_url_ = absl::StrCat("http://", metrics.ToString(), "/metrics");
  }
  const rpc::ServerEntry entry = NewEntry(*graph, options.shard, server->address_);
  std::error_code ignored;
  service->Introduce(entry, std::filesystem::absolute(options.graph, ignored),
                     server->metrics_url_);
  KHOP_ASSIGN_OR_RETURN(server->lease_, Lease::Take(Tracker::Open(tracker, options.access), entry));
  VLOG(1) << "serving shard " << options.shard.ToString() << " of the graph " << entry.fingerprint()
          << " at " << entry.address() << ": chunks " << entry.first_chunk() << " to "
          << entry.end_chunk() - 1 << " of " << options.graph;
  return server;
}

}  // namespace khop
