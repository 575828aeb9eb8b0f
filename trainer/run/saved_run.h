#pragma once

#include <string>

#include "trainer/run/feature_match.h"
#include "trainer/run/results.h"
#include "trainer/scaling.h"
#include "trainer/task.h"

namespace khop {

// A finished run's model, and what it expects of a graph.
struct SavedModel {
  ModelOptions options;
  int64_t layers = 0;
  int64_t features = 0;
  std::vector<FeatureName> feature_names;
  Task task;
  Scaling scaling;
  // Of the graph that it was trained on.
  std::string fingerprint;
  // The content of weights.pt.
  std::string weights;
  // For the graph that `LoadRun` was given.
  FeatureMatch match;
};

// Writes the three files into `result.folder`. result.json comes last, and vouches for the others.
absl::Status SaveRun(const SavedModel& model, const Settings& settings, const TrainResult& result);

// Fails unless the model can run on the graph of `schema`.
absl::StatusOr<SavedModel> LoadRun(const Path& folder, const Schema& schema);

std::string Sha256(std::string_view bytes);

}  // namespace khop
