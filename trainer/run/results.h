#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "trainer/choices.h"

namespace khop {

// Sums over the seeds that have a label.
struct Tally {
  double loss = 0;
  // Only of a single-label task.
  double correct = 0;
  double labelled = 0;

  Tally& operator+=(const Tally& other) {
    *this = {loss + other.loss, correct + other.correct, labelled + other.labelled};
    return *this;
  }
};

// Over all ranks' seeds.
struct Metrics {
  double loss = 0;
  std::map<Metric, double> scores;

  // The loss and then the scores, by name.
  std::vector<std::pair<std::string, double>> Named() const;
};

// The seconds of an epoch's steps, as means over the ranks.
struct StepTimes {
  double waiting = 0;
  double computing = 0;
  double synchronizing = 0;

  double total() const { return waiting + computing + synchronizing; }
};

struct EpochReport {
  // From 1.
  int64_t epoch = 0;
  // Since the run's start.
  int64_t steps = 0;
  Metrics train;
  std::optional<Metrics> validation;
  StepTimes times;
  // With validation.
  double seconds = 0;
  // When it ended, in seconds since 1970.
  double wall_time = 0;
};

// The one with the best `metric`, and among equals the lowest validation loss. Without validation,
// it is the last. `history` is not empty.
const EpochReport& BestOf(std::span<const EpochReport> history, Metric metric);

struct TrainResult {
  Path folder;
  Metric metric = Metric::kAuto;
  int64_t best_epoch = 0;
  // Both at the best epoch.
  std::optional<Metrics> validation;
  std::optional<Metrics> test;
  double final_train_loss = 0;
  int64_t epochs = 0;
  bool stopped_early = false;
  int64_t steps = 0;
  double seconds_per_step = 0;
  // Of the weights after the last step, by rank.
  std::vector<std::string> weights_sha256;
  // `ClientStats` as JSON, by rank.
  std::vector<std::string> clients;
};

}  // namespace khop
