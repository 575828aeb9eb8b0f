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
  // Otherwise, what is missing and what to do about it.
  std::string missing;
  std::string remedy;
};

// Among replicas it prefers one on this host, and otherwise any. It fails where waiting would not
// help: for servers of two graphs, and for a needed server that other hosts cannot reach.
absl::StatusOr<Cover> FindCover(std::span<const Sighting> sightings, const std::string& tracker);

absl::StatusOr<std::vector<Sighting>> AwaitCover(Directory& directory, Patience patience);

// Waits for a server that can stand in for `lost`.
absl::StatusOr<Sighting> AwaitReplacement(Directory& directory, const Sighting& lost,
                                          Patience& patience);

}  // namespace khop
