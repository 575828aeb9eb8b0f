#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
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
    // It and this client do not accept each other's credentials.
    kRefusing,
  };

  rpc::ServerEntry entry;
  State state = State::kSilent;
  // Whether its lease was renewed while this client watched, which a leftover's never is.
  bool seen_renewing = false;
  absl::Status refusal;
  // Both are set for a server that has answered.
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
  absl::StatusOr<std::vector<Sighting>> Survey(const std::stop_token& stop = {});

  // The two halves of that. `answered` runs as each call ends, on gRPC's threads.
  absl::StatusOr<std::vector<rpc::ServerEntry>> List();
  std::vector<Sighting> Confirm(std::span<const rpc::ServerEntry> entries,
                                const std::stop_token& stop,
                                const std::function<void(const Sighting&)>& answered = {});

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
