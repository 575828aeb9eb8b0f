#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/patience.h"
#include "graph/schema.h"
#include "proto/shard.grpc.pb.h"
#include "tracker/tracker.h"

namespace khop {

// A tracker's entry, and what came of asking the server itself.
struct Sighting {
  enum class State : uint8_t {
    kServing,
    // Gone, frozen, or replaced by another server at its address.
    kSilent,
    // It listens on the loopback of another host, so it was not called.
    kForeignLoopback,
  };

  rpc::ServerEntry entry;
  State state = State::kSilent;
  // Whether its lease was renewed while this client watched, which a leftover's never is.
  bool seen_renewing = false;
  // Both are set for a server that is serving.
  rpc::Description description;
  std::shared_ptr<rpc::Shard::Stub> stub;

  bool is_serving() const { return state == State::kServing; }
  ShardSpec shard() const { return {entry.shard(), entry.shards()}; }
  ChunkRange chunks() const { return {entry.first_chunk(), entry.end_chunk()}; }
  // "shard 1/2 at HOST:PORT"
  std::string Name() const;
};

// Turns a tracker's hints into confirmed servers. Threads may share it.
class Directory {
 public:
  static absl::StatusOr<std::shared_ptr<Directory>> Open(const std::string& tracker_uri,
                                                         const Access& access);

  const std::string& tracker_uri() const { return tracker_uri_; }

  // Asks every listed server at once. The result is ordered by shard.
  absl::StatusOr<std::vector<Sighting>> Survey();

 private:
  struct Contact {
    int64_t first_renewals = 0;
    std::shared_ptr<rpc::Shard::Stub> stub;
  };

  Sighting Prepare(const rpc::ServerEntry& entry);

  std::string tracker_uri_;
  Access access_;
  std::unique_ptr<Tracker> tracker_;
  std::string host_id_ = HostId();
  absl::Mutex mutex_;
  std::map<uint64_t, Contact> contacts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace khop
