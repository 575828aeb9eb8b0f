#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/access.h"
#include "base/status.h"
#include "graph/schema.h"

namespace khop {

using NamedCounts = std::vector<std::pair<std::string, int64_t>>;

struct ServerStats {
  ShardSpec shard;
  std::string address;
  // If false, the tracker lists it and it does not answer, and the rest is empty.
  bool serving = false;
  NamedCounts vertices;
  NamedCounts edges;
  int64_t training_vertices = 0;
  int64_t requests = 0;
  int64_t sampled_edges = 0;

  std::string_view state() const { return serving ? "serving" : "unreachable"; }
};

struct ClusterStats {
  std::vector<ServerStats> servers;
  // Why a client could not use this cluster now, if it could not.
  absl::Status health;

  std::string ToJson() const;
};

// Waits for nobody. Leaves out a silent entry whose chunks a live server holds, since that is what
// a killed server leaves behind.
absl::StatusOr<ClusterStats> ReadClusterStats(const std::string& tracker,
                                              const Access& access = {});

}  // namespace khop
