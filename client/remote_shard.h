#pragma once

#include <atomic>
#include <memory>

#include "client/directory.h"
#include "client/shard.h"

namespace khop {

// Calls `server`, and whichever server takes its place if it goes away. Adds the bytes of its
// requests and replies to `traffic`, which must outlive it.
std::unique_ptr<Shard> NewRemoteShard(Sighting server, std::shared_ptr<Directory> directory,
                                      WaitPolicy wait, std::atomic<int64_t>& traffic);

// The schema of the graph that `server` holds.
absl::StatusOr<Schema> FetchSchema(const Sighting& server, Seconds timeout,
                                   const std::stop_token& stop);

}  // namespace khop
