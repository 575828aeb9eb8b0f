#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/seeds.h"
#include "trainer/engine.h"
#include "trainer/run/saved_run.h"

namespace khop {

struct PredictOptions {
  // The last hidden layer, in place of the outputs.
  bool embeddings = false;
  // Layers beyond this go to `scratch`.
  size_t memory_bytes = 0;
  Path scratch;
};

// Some vertices' results.
struct Predictions {
  std::span<const std::string> ids;
  // Indices into the classes. Empty unless the task is single-label and these are its outputs.
  std::span<const int32_t> labels;
  // A row for each: probabilities, a regression's values, or embeddings.
  std::span<const float> values;
};

class PredictionSink {
 public:
  virtual ~PredictionSink() = default;

  virtual absl::Status Take(const Predictions& predictions) = 0;
  // Layer 0 reads the features.
  virtual void OnProgress(int64_t /*layer*/, int64_t /*done*/, int64_t /*vertices*/) {}
};

// Gives `sink` the results of `seeds` in their order, or else of all vertices. Every neighbour
// counts, and each layer is computed once for each vertex that the next one reads.
absl::Status Predict(const SavedModel& model, const std::shared_ptr<const Client>& client,
                     std::optional<Seeds> seeds, const PredictOptions& options,
                     const Engine& engine, PredictionSink& sink);

}  // namespace khop
