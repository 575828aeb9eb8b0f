#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/access.h"
#include "base/files.h"
#include "base/network.h"
#include "base/status.h"
#include "proto/tracker.pb.h"

namespace khop {

// Where a tracker is: an RPC tracker's address, or a file tracker's folder.
using TrackerLocation = std::variant<HostPort, Path>;

// Reads grpc://HOST:PORT, file:///DIR or a plain path.
absl::StatusOr<TrackerLocation> ParseTrackerUri(std::string_view uri);

// A directory of hints about servers. An entry may be stale, so a reader asks the server itself
// before it believes one. A tracker that cannot be reached yet gives UNAVAILABLE, and one whose
// credentials do not match gives UNAUTHENTICATED. Threads may share a tracker, and no call waits
// for more than a few seconds.
class Tracker {
 public:
  // Contacts nothing, so it may be called before the tracker exists.
  static std::unique_ptr<Tracker> Open(const TrackerLocation& location, const Access& access = {});

  virtual ~Tracker() = default;

  // Adds or replaces the entry of `entry.incarnation()`.
  virtual absl::Status Publish(const rpc::ServerEntry& entry) = 0;
  virtual absl::Status Withdraw(uint64_t incarnation) = 0;
  // The entries whose leases have not been seen to run out.
  virtual absl::StatusOr<std::vector<rpc::ServerEntry>> List() = 0;
};

}  // namespace khop
