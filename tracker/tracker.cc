#include "tracker/tracker.h"

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "tracker/file_tracker.h"
#include "tracker/rpc_tracker.h"

namespace khop {

absl::StatusOr<TrackerLocation> ParseTrackerUri(std::string_view uri) {
  std::string_view rest = uri;
  if (absl::ConsumePrefix(&rest, "grpc://")) {
    absl::StatusOr<HostPort> address = HostPort::Parse(absl::StripSuffix(rest, "/"));
    if (address.ok() && address->port != 0) return *std::move(address);
  } else if (absl::ConsumePrefix(&rest, "file://")) {
    if (rest.starts_with('/')) return Path(rest);
  } else if (!uri.empty() && !absl::StrContains(uri, "://") && !uri.starts_with("grpc:") &&
             !uri.starts_with("file:")) {
    // HOST:PORT without its scheme would otherwise become a folder, private to each host.
    const absl::StatusOr<HostPort> address = HostPort::Parse(uri);
    if (!address.ok() || address->port == 0) return Path(uri);
  }
  return Invalid("'", uri,
                 "' is not a tracker; use grpc://HOST:PORT, file:///DIR or a folder's path");
}

std::unique_ptr<Tracker> Tracker::Open(const TrackerLocation& location, const Access& access) {
  if (const Path* folder = std::get_if<Path>(&location)) return OpenFileTracker(*folder);
  return OpenRpcTracker(std::get<HostPort>(location), access);
}

}  // namespace khop
