#pragma once

#include <memory>
#include <optional>

#include "client/loader.h"

namespace khop {

struct Throughput {
  double batches_per_second = 0;
  double vertices_per_batch = 0;
  double edges_per_batch = 0;
  double remote_bytes_per_batch = 0;
  // While the clock ran.
  ClientStats client;
};

struct ThroughputOptions {
  // Its `threads` counts every thread that computes, and its `epochs` is not read.
  LoaderOptions loading;
  // Adds each type's features and the seeds' labels to the plan, where the graph has them.
  bool features = true;
  int64_t batches = 100;
  // Not timed: these map the files' pages, check their blocks and size the buffers. By default
  // there are enough to touch most of a large graph, so more the smaller they are.
  std::optional<int64_t> warm_up_batches;
};

// Times a loader over the first type's training vertices, or over all if it has none.
absl::StatusOr<Throughput> MeasureThroughput(const std::shared_ptr<const Client>& client,
                                             ThroughputOptions options);

}  // namespace khop
