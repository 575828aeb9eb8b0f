#pragma once

#include <memory>
#include <optional>

#include "trainer/learner.h"
#include "trainer/split_loader.h"

namespace khop {

// Scores a model on a held-out split, whose samples are the same each time.
struct Evaluator {
  const Task& task;
  const std::vector<Metric>& metrics;
  const ColumnScaling& target_scaling;
  Learner& learner;
  Group& group;
  const StopRequest& stop;

  // Takes one epoch of `loader`, and uses the group. Null if no seed has a label. The loss is not
  // finite if any output is not. Fails with CANCELLED on every rank if one is asked to stop.
  absl::StatusOr<std::optional<Metrics>> Run(Loader& loader) const;
};

}  // namespace khop
