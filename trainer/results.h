#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "trainer/options.h"

namespace khop {

// Means over all ranks' seeds.
struct Metrics {
  double loss = 0;
  double accuracy = 0;
};

struct EpochReport {
  // From 1.
  int64_t epoch = 0;
  Metrics train;
  std::optional<Metrics> validation;
  double seconds = 0;
};

struct TrainResult {
  Path folder;
  std::string fingerprint;
  // The first epoch with the best validation accuracy, or else the last epoch.
  int64_t best_epoch = 0;
  // Both at the best epoch.
  std::optional<Metrics> validation;
  std::optional<Metrics> test;
  double final_train_loss = 0;
  int64_t steps = 0;
  double seconds_per_step = 0;
  // Of the weights after the last step, by rank.
  std::vector<std::string> weights_sha256;
};

// Fails if a run there would overwrite another, unasked.
absl::Status CheckRunFolder(const TrainOptions& options);

absl::StatusOr<Path> MakeRunFolder(const TrainOptions& options);

// Writes weights.pt and result.json into `result.folder`.
absl::Status SaveRun(const TrainOptions& options, const TrainResult& result,
                     std::string_view weights_file);

}  // namespace khop
