#pragma once

#include <span>
#include <vector>

#include "trainer/ddp/group.h"
#include "trainer/run/results.h"
#include "trainer/task.h"

namespace khop {

// The metrics of one split, exactly as if one rank had seen all of it. docs/training.md defines
// them.
class Scorer {
 public:
  // The task must outlive it.
  Scorer(const Task& task, std::vector<Metric> metrics);

  // `outputs` has a finite row for each seed, in the labels' units. `labels` are as stored.
  void Add(std::span<const float> outputs, std::span<const std::byte> labels);

  // Uses the group. Leaves out a metric that these labels do not define.
  absl::StatusOr<std::map<Metric, double>> Finish(Group& group);

 private:
  // Of one class or target, over the vertices that have a label for it.
  struct Counts {
    double labelled = 0;
    double positives = 0;
    double predicted = 0;
    double hits = 0;
    double squared_error = 0;
  };
  struct Ranked {
    float score;
    int32_t is_positive;
  };

  void AddClasses(std::span<const float> logits, int32_t label);
  void Count(int64_t column, float score, bool is_predicted, bool is_positive);
  // The columns over which AUC, average precision and a single-label F1 are averaged.
  std::vector<int64_t> JudgedColumns() const;
  void ScoreCounts(std::map<Metric, double>& scores) const;
  absl::Status ScoreRankings(Group& group, std::map<Metric, double>& scores);

  const Task& task_;
  std::vector<Metric> metrics_;
  std::vector<Counts> counts_;
  // By column, if a metric needs them.
  std::vector<std::vector<Ranked>> rankings_;
};

}  // namespace khop
