#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/directory.h"

namespace khop {

// What a survey means for a client that needs the whole graph.
struct Cover {
  // Servers that together hold every chunk, in order. Empty if there are not enough.
  std::vector<Sighting> servers;
  // Those and their replicas.
  std::vector<Sighting> all;
  // Otherwise, what is missing and what to do about it.
  std::string missing;
  std::string remedy;
};

bool IsServed(std::span<const Sighting> sightings, ShardSpec shard);
// Of as many shards as the first server says there are, preferring one that answers.
std::vector<ShardSpec> MissingShards(std::span<const Sighting> sightings);

// Among replicas it prefers one on this host, and otherwise any. It fails where waiting would not
// help: for servers of two graphs, and for a needed server that refuses this client or that other
// hosts cannot reach.
absl::StatusOr<Cover> FindCover(std::span<const Sighting> sightings, const std::string& tracker);

absl::StatusOr<Cover> AwaitCover(Directory& directory, const WaitPolicy& policy,
                                 const std::stop_token& stop);

}  // namespace khop
