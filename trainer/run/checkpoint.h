#pragma once

#include <string>
#include <vector>

#include "trainer/options.h"
#include "trainer/run/results.h"
#include "trainer/scaling.h"

namespace khop {

// All that a run needs to go on, on any number of ranks. Batches and dropout follow from `steps`.
struct Checkpoint {
  // Four times this fits a Protobuf message.
  static constexpr size_t kMaxWeights = 100'000'000;

  std::string fingerprint;
  Settings recipe;
  Scaling scaling;
  int64_t steps = 0;
  std::vector<float> weights;
  std::vector<float> moments;
  // The epochs that have been validated, and the weights after the best of them.
  std::vector<EpochReport> history;
  std::vector<float> best_weights;
  // Of the steps since.
  Tally tally;
  StepTimes times;

  std::string Encode() const;
  static absl::StatusOr<Checkpoint> Decode(std::string_view file);

  // Fails, naming the difference, unless these options can continue it on that graph.
  absl::Status CheckResumable(const TrainOptions& options, std::string_view graph) const;
};

}  // namespace khop
