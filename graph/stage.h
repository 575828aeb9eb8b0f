#pragma once

#include <cstdint>
#include <functional>

#include "base/files.h"
#include "graph/schema.h"

namespace khop {

struct StagedShard {
  // A graph folder that holds the manifest and at least the shard's chunks.
  Path graph;
  int copied_chunks = 0;
  int reused_chunks = 0;
};

// Told before each chunk how many are done. A failure ends the staging.
using StageObserver = std::function<absl::Status(int done, int chunks)>;

// Copies a shard into a folder under `stage` that is private to this user and named after the
// graph's fingerprint. A chunk that is there already stays if all its checksums hold, and a new one
// takes its name only once they do. So processes may share `stage`, and be killed at any point.
// Nothing outside that folder is touched.
absl::StatusOr<StagedShard> StageShard(const Path& graph, ShardSpec shard, const Path& stage,
                                       const StageObserver& observer);

}  // namespace khop
