#pragma once

#include <memory>

#include "client/client_stats.h"
#include "client/scout.h"
#include "client/shard.h"

namespace khop {

// Spreads its calls over the replicas, and repeats on another what one fails to answer. `counters`
// must outlive it.
std::unique_ptr<Shard> NewRemoteShard(std::shared_ptr<Replicas> replicas,
                                      std::shared_ptr<Scout> scout, WaitPolicy wait,
                                      ClientCounters& counters);

// The schema of the graph that all of `servers` hold, from the first that gives it.
absl::StatusOr<Schema> FetchSchema(std::span<const Sighting> servers, Seconds timeout,
                                   const std::stop_token& stop);

}  // namespace khop
