#pragma once

#include <string>
#include <vector>

#include "graph/schema.h"

namespace khop {

// Where a model finds its features in a graph that it was not trained on.
struct FeatureMatch {
  static constexpr int64_t kZero = -1;

  // For each of the model's, its place in the graph's rows, or `kZero`. Empty if they are alike.
  std::vector<int64_t> places;
  // What the user should know of it.
  std::vector<std::string> remarks;
};

// Goes by name. A category or a gap that the graph never has is 0, and what the model never saw is
// left out. Fails if the graph lacks a column.
absl::StatusOr<FeatureMatch> MatchFeatures(const std::vector<FeatureName>& model,
                                           const std::vector<FeatureName>& graph);

}  // namespace khop
