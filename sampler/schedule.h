#pragma once

#include <cstdint>

#include "base/buffer.h"
#include "base/status.h"

namespace khop {

// The indices [begin, end).
struct Slice {
  int64_t begin = 0;
  int64_t end = 0;
};

// Deals out the seeds of an epoch: each once, in global batches that do not depend on the number
// of ranks. Only an epoch's last batch can be smaller.
struct Schedule {
  // Seeds per step, over all ranks.
  int64_t global_batch_size = 1024;
  bool shuffle = true;
  // Keys the shuffle and the sampling.
  uint64_t seed = 0;
  int rank = 0;
  int world_size = 1;
  // Leaves out that smaller batch.
  bool drop_last = false;

  absl::Status Validate() const;

  int64_t StepsPerEpoch(int64_t seeds) const;

  // The ordinals, out of `seeds`, that make up one step's global batch.
  void GlobalBatch(int64_t seeds, int64_t epoch, int64_t step, Buffer<int64_t>& ordinals) const;

  // This rank's near-equal share of a global batch. It may be empty.
  Slice ShareOf(int64_t global_size) const;
};

}  // namespace khop
