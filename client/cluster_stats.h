#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/access.h"
#include "base/status.h"
#include "client/server_stats.h"

namespace khop {

class Directory;

struct ClusterStats {
  // By shard. A silent entry whose chunks a live server holds is only warned of, since that is also
  // what a killed server leaves behind.
  std::vector<ServerStats> servers;
  // Of the servers that answered. The share counts no chunk twice.
  GraphShare total_share;
  ServerLoad total_load;
  // Why a client could not use this cluster now, if it could not.
  absl::Status health;
  // Those without a server that answers, if any server is listed.
  std::vector<ShardSpec> missing_shards;
  // A line for each unreachable server, and one for a skewed load.
  std::vector<std::string> warnings;

  std::string ToJson() const;
};

// Reads a cluster again and again over the same connections. Threads may share it.
class StatsReader {
 public:
  static absl::StatusOr<StatsReader> Open(const std::string& tracker, const Access& access = {});

  // Waits for nobody to start. It gives the tracker 2 s, and then all servers 2 s together.
  absl::StatusOr<ClusterStats> Read() const;

 private:
  std::shared_ptr<Directory> directory_;
};

// One such reading.
absl::StatusOr<ClusterStats> ReadClusterStats(const std::string& tracker,
                                              const Access& access = {});

}  // namespace khop
