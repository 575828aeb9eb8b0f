#pragma once

#include <functional>
#include <memory>

#include "client/client.h"
#include "trainer/ddp/group.h"
#include "trainer/engine.h"
#include "trainer/run/results.h"
#include "trainer/split_loader.h"

namespace khop {

// Every rank's is called, with the same figures.
class TrainObserver {
 public:
  virtual ~TrainObserver() = default;

  // A line about a choice that the user may want to overrule.
  virtual void OnRemark(std::string_view /*line*/) {}
  virtual void OnStep(int64_t /*epoch*/, int64_t /*done*/, int64_t /*steps_per_epoch*/) {}
  virtual void OnEpoch(const EpochReport& /*report*/) {}
};

// Trains on every rank of `group` at once. Rank 0 saves the run. No rank returns a result before
// all have finished with the servers.
//
// `stop` is first asked before the first step. Once it says yes on any rank, all fail with
// CANCELLED at the same step. After that failure or the loss of a peer, there is a checkpoint.
absl::StatusOr<TrainResult> Train(const TrainOptions& options, std::shared_ptr<const Client> client,
                                  const Engine& engine, Group& group, TrainObserver& observer,
                                  const StopRequest& stop);

}  // namespace khop
