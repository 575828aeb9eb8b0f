#pragma once

#include <functional>
#include <memory>

#include "client/client.h"
#include "trainer/group.h"
#include "trainer/options.h"
#include "trainer/results.h"

namespace khop {

// Both are called on every rank, with the same figures. Either may be empty.
struct TrainObserver {
  std::function<void(int64_t epoch, int64_t steps_done, int64_t steps_per_epoch)> on_step;
  std::function<void(const EpochReport&)> on_epoch;
};

// Trains on every rank of `group` at once. Rank 0 saves the run. No rank returns a result before
// all have finished with the servers.
absl::StatusOr<TrainResult> Train(const TrainOptions& options, std::shared_ptr<const Client> client,
                                  Group& group, const TrainObserver& observer);

}  // namespace khop
