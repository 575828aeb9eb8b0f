#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "base/access.h"
#include "base/files.h"
#include "base/patience.h"
#include "client/client_stats.h"
#include "client/row_cache.h"
#include "client/shard.h"
#include "graph/schema.h"

namespace khop {

// The shards that a client may map instead of calling, if their servers are on its own host.
struct LocalShards {
  // Without a list, any.
  std::optional<std::vector<int>> only;

  // Reads "auto", "none" or "I,J,...".
  static absl::StatusOr<LocalShards> Parse(std::string_view text);
  bool Allows(int shard) const;
};

// Where a graph comes from: exactly one of a folder and a tracker.
struct Source {
  Path graph;
  // grpc://HOST:PORT, file:///DIR or a folder's path.
  std::string tracker;
  LocalShards local_shards;
  // Bounds the cache of remote rows. 0 turns it off.
  size_t cache_bytes = size_t{256} << 20;
  // Bounds the wait for the servers to appear, for each call, and for a lost server's return.
  WaitPolicy wait;
  Access access;
};

// A whole graph, as the shards that hold it. Threads may share it.
class Client {
 public:
  struct Route {
    // The shard holds the chunks from the previous route's end up to this one.
    int end_chunk = 0;
    std::unique_ptr<Shard> shard;
  };

  // Waits until every shard has a server, or until `stop`.
  static absl::StatusOr<std::shared_ptr<const Client>> Open(const Source& source,
                                                            const std::stop_token& stop = {});

  // Over shards that the caller has made. Remote ones share a cache of up to `cache_bytes`.
  static std::shared_ptr<const Client> Over(Schema schema, std::vector<Route> routes,
                                            size_t cache_bytes);

  const Schema& schema() const { return schema_; }
  std::span<const Route> routes() const { return routes_; }
  bool has_remote_shards() const;
  // Bytes of requests and replies so far.
  int64_t remote_bytes() const { return counters_.remote_bytes; }
  // Of all its routers and loaders so far.
  ClientStats stats() const { return counters_.Read(); }
  ClientCounters& counters() const { return counters_; }

  // The one cache that all its loaders share. While it is null, `fill` may make it within the bytes
  // that it is given.
  using CacheOrError = absl::StatusOr<std::shared_ptr<const RowCache>>;
  CacheOrError ShareCache(absl::FunctionRef<CacheOrError(size_t max_bytes)> fill) const;
  size_t cached_bytes() const;

 private:
  absl::Status Map(const Path& graph);
  absl::Status Connect(const Source& source, const std::stop_token& stop);

  Schema schema_;
  mutable ClientCounters counters_;
  std::vector<Route> routes_;
  size_t max_cached_bytes_ = 0;
  mutable absl::Mutex mutex_;
  mutable std::shared_ptr<const RowCache> cache_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace khop
