#include "sampler/schedule.h"

#include <algorithm>
#include <numeric>

#include "base/permutation.h"
#include "sampler/keys.h"

namespace khop {

absl::Status Schedule::Validate() const {
  if (global_batch_size < 1) return Invalid("the batch size must be at least 1");
  if (rank < 0 || rank >= world_size) {
    return Invalid("there is no rank ", rank, " in a world of size ", world_size);
  }
  return absl::OkStatus();
}

int64_t Schedule::StepsPerEpoch(int64_t seeds) const {
  if (drop_last) return seeds / global_batch_size;
  return seeds == 0 ? 0 : (seeds - 1) / global_batch_size + 1;
}

void Schedule::GlobalBatch(int64_t seeds, int64_t epoch, int64_t step,
                           Buffer<int64_t>& ordinals) const {
  const int64_t first = step * global_batch_size;
  ordinals.resize(std::min(global_batch_size, seeds - first));
  std::iota(ordinals.begin(), ordinals.end(), first);
  if (!shuffle) return;
  const Permutation shuffled(seeds, ShuffleKey(seed, epoch));
  for (int64_t& ordinal : ordinals) ordinal = static_cast<int64_t>(shuffled(ordinal));
}

Slice Schedule::ShareOf(int64_t global_size) const {
  return {global_size * rank / world_size, global_size * (rank + 1) / world_size};
}

}  // namespace khop
