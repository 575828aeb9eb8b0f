#pragma once

#include "cli/progress_bar.h"
#include "trainer/train.h"

namespace khop {

// A line for each epoch on standard output, and a progress bar if standard error is a terminal.
class TrainingDisplay final : public TrainObserver {
 public:
  explicit TrainingDisplay(int64_t epochs) : epochs_(epochs) {}

  void OnRemark(std::string_view line) override;
  void OnStep(int64_t epoch, int64_t done, int64_t steps_per_epoch) override;
  void OnEpoch(const EpochReport& report) override;

 private:
  int64_t epochs_;
  int64_t shown_epoch_ = 0;
  // The steps that a resumed epoch had behind it.
  int64_t skipped_ = 0;
  ProgressBar bar_;
};

std::string FormatResult(const TrainResult& result);

}  // namespace khop
