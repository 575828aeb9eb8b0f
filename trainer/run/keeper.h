#pragma once

#include <optional>

#include "trainer/ddp/group.h"
#include "trainer/run/checkpoint.h"
#include "trainer/run/folder.h"
#include "trainer/run/log.h"

namespace khop {

// Keeps a run's checkpoint and logs. Every rank has one, and only rank 0's touches the disk. After
// `Open` it needs no other rank, so it can still save when they are gone.
class RunKeeper {
 public:
  explicit RunKeeper(const TrainOptions& options) : options_(options) {}

  // Uses the group. Returns the checkpoint to resume, or else that of a run's start, without
  // weights.
  absl::StatusOr<Checkpoint> Open(const std::string& fingerprint, Group& group);
  // Empty on the other ranks.
  Path folder() const { return folder_ ? folder_->path() : Path(); }

  // Removes a run that this one replaces, and writes the logs so far.
  absl::Status Begin(std::span<const EpochReport> history);
  absl::Status Log(const EpochReport& report);

  // Whether this rank could save anything new after `steps` steps, and whether it is time to.
  bool IsBehind(int64_t steps) const { return folder_ && steps > saved_steps_; }
  bool IsDue(int64_t steps) const {
    return IsBehind(steps) && Clock::now() - saved_at_ >= options_.checkpoint_interval;
  }
  absl::Status Save(const Checkpoint& checkpoint);
  // 0 if there is no checkpoint.
  int64_t saved_steps() const { return saved_steps_; }

 private:
  absl::StatusOr<std::string> OpenFolder();

  const TrainOptions& options_;
  std::optional<RunFolder> folder_;
  RunLog log_;
  int64_t saved_steps_ = 0;
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace khop
