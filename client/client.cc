#include "client/client.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cover.h"
#include "client/mapped_shard.h"
#include "client/remote_shard.h"

namespace khop {
namespace {

// Null unless the server's own files are within reach.
std::shared_ptr<const StoredGraph> TryToMap(const Sighting& server) {
  if (server.entry.host_id() != HostId()) return nullptr;
  const auto graph = StoredGraph::Open(server.description.graph_path(), server.shard());
  const bool same = graph.ok() && (*graph)->schema().fingerprint == server.entry.fingerprint();
  return same ? *graph : nullptr;
}

}  // namespace

absl::StatusOr<LocalShards> LocalShards::Parse(std::string_view text) {
  if (text == "auto") return LocalShards{};
  std::vector<int> shards;
  if (text != "none") {
    for (const std::string_view part : absl::StrSplit(text, ',')) {
      if (!absl::SimpleAtoi(part, &shards.emplace_back()) || shards.back() < 0) {
        return Invalid("'", text, "' is not auto, none or a list of shards such as 0,2");
      }
    }
  }
  return LocalShards{.only = std::move(shards)};
}

bool LocalShards::Allows(int shard) const { return !only || std::ranges::contains(*only, shard); }

absl::StatusOr<std::shared_ptr<const Client>> Client::Open(const Source& source,
                                                           const std::stop_token& stop) {
  if (source.graph.empty() == source.tracker.empty()) {
    return Invalid("give either a graph's folder or a tracker");
  }
  auto client = std::make_shared<Client>();
  KHOP_RETURN_IF_ERROR(source.tracker.empty() ? client->Map(source.graph)
                                              : client->Connect(source, stop));
  return client;
}

std::shared_ptr<const Client> Client::Over(Schema schema, std::vector<Route> routes,
                                           size_t cache_bytes) {
  auto client = std::make_shared<Client>();
  client->schema_ = std::move(schema);
  client->routes_ = std::move(routes);
  client->max_cached_bytes_ = cache_bytes;
  return client;
}

bool Client::has_remote_shards() const {
  return std::ranges::any_of(routes_, [](const Route& route) { return route.shard->is_remote(); });
}

Client::CacheOrError Client::ShareCache(absl::FunctionRef<CacheOrError(size_t)> fill) const {
  const absl::MutexLock lock(mutex_);
  if (cache_ == nullptr) {
    KHOP_ASSIGN_OR_RETURN(cache_, fill(max_cached_bytes_));
  }
  return cache_;
}

size_t Client::cached_bytes() const {
  const absl::MutexLock lock(mutex_);
  return cache_ == nullptr ? 0 : cache_->size_bytes();
}

absl::Status Client::Map(const Path& graph) {
  KHOP_ASSIGN_OR_RETURN(auto stored, StoredGraph::Open(graph));
  schema_ = stored->schema();
  routes_.push_back({schema_.chunks(), NewMappedShard(std::move(stored))});
  return absl::OkStatus();
}

absl::Status Client::Connect(const Source& source, const std::stop_token& stop) {
  max_cached_bytes_ = source.cache_bytes;
  KHOP_ASSIGN_OR_RETURN(const auto directory, Directory::Open(source.tracker, source.access));
  Cover cover;
  for (Patience patience(source.wait, stop);;) {
    KHOP_ASSIGN_OR_RETURN(cover, AwaitCover(*directory, source.wait, stop));
    absl::StatusOr<Schema> schema = FetchSchema(cover.all, source.wait.timeout, stop);
    if (!absl::IsUnavailable(schema.status())) {
      KHOP_ASSIGN_OR_RETURN(schema_, std::move(schema));
      break;
    }
    KHOP_RETURN_IF_ERROR(
        patience.Pause(absl::StrCat("a server (", schema.status().message(), ")"), "restart it"));
  }
  const std::vector<Sighting>& servers = cover.servers;
  if (servers.back().chunks().end != schema_.chunks()) {
    return Damaged(servers.back().Name(), " reports chunks that do not match the manifest");
  }
  std::vector<std::shared_ptr<Replicas>> remote;
  for (const Sighting& server : servers) {
    auto stored = source.local_shards.Allows(server.shard().index) ? TryToMap(server) : nullptr;
    if (stored == nullptr) {
      remote.push_back(std::make_shared<Replicas>(server));
      for (const Sighting& other : cover.all) remote.back()->Offer(other);
    }
    routes_.push_back({server.chunks().end, stored ? NewMappedShard(std::move(stored)) : nullptr});
  }
  if (remote.empty()) return absl::OkStatus();
  const auto scout = std::make_shared<Scout>(directory, remote);
  for (auto next = remote.begin(); Route& route : routes_) {
    if (!route.shard) route.shard = NewRemoteShard(*next++, scout, source.wait, counters_);
  }
  return absl::OkStatus();
}

}  // namespace khop
