#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/schema.h"
#include "trainer/options.h"

namespace khop {

enum class TaskKind : uint8_t { kSingleLabel, kMultiLabel, kRegression };
template <>
inline constexpr auto kSpellings<TaskKind> = Spelled("single-label", "multi-label", "regression");

// What a model predicts. It follows from how the graph's labels were imported.
struct Task {
  TaskKind kind = TaskKind::kSingleLabel;
  int64_t outputs = 0;
  // One for each output, except in a regression.
  std::vector<std::string> classes;
  // Of two classes, the one that average precision and F1 are about.
  int64_t positive = 1;

  // Fails if the graph has no labels.
  static absl::StatusOr<Task> Of(const Schema& schema);

  std::string_view column() const {
    return kind == TaskKind::kSingleLabel ? kLabelColumn : kTargetsColumn;
  }
  bool has_two_classes() const { return kind == TaskKind::kSingleLabel && outputs == 2; }

  // The one that chooses the best epoch, and then the others that are reported.
  absl::StatusOr<std::vector<Metric>> ChooseMetrics(Metric asked) const;
};

// Fails unless the graph has one vertex type, one relation, and what the model reads.
absl::Status CheckModelInput(const Schema& schema, const ModelOptions& model);

// That, and labels, a train split and whatever else the options need.
absl::Status CheckTrainable(const Schema& schema, const TrainOptions& options);

}  // namespace khop
