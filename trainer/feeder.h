#pragma once

#include <vector>

#include "client/loader.h"
#include "trainer/blocks.h"
#include "trainer/features.h"
#include "trainer/task.h"

namespace khop {

// A batch as a model reads it, on the engine's device. It is attached to the batch.
struct Minibatch {
  StepId id;
  int64_t global_size = 0;
  std::vector<Block> blocks;
  // A row for each vertex of the batch or, if `vertices` is defined, of the graph.
  at::Tensor features;
  at::Tensor vertices;
  Dropout input_dropout;
  // For each seed a class, or a row of targets after scaling.
  at::Tensor labels;

  BlockMaker::Storage block_storage;
  Buffer<const float*> feature_addresses;
  Buffer<float> widened_features;
  Buffer<float> scaled_targets;

  // The first layer's.
  at::Tensor Input() const;
};

// Has a loader's threads make minibatches, while the model computes. It must outlive its loaders.
class Feeder {
 public:
  // The engine must outlive it.
  static absl::StatusOr<Feeder> Create(const std::shared_ptr<const Client>& client,
                                       const ModelOptions& options, Task task,
                                       const Scaling& scaling, BlockMaker blocks,
                                       const Engine& engine);

  // The caller adds the schedule and the length.
  LoaderOptions Options(std::vector<int64_t> fanouts, Mode mode) const;
  // As stored.
  static std::span<const std::byte> LabelsOf(const Batch& batch);

  // A batch without seeds, with which a rank can take part in a step.
  absl::StatusOr<std::shared_ptr<Batch>> EmptyBatch(const std::vector<int64_t>& fanouts) const;

 private:
  Feeder(const Schema& schema, const ModelOptions& options, Task task, const Scaling& scaling,
         BlockMaker blocks, const Engine& engine);

  void AttachFeatures(Batch& batch, Mode mode) const;
  absl::Status Attach(Batch& batch, Mode mode) const;
  // Whether the first layer aggregates the features straight from the mapped files.
  bool ReadsInPlace(Mode mode) const;

  FeatureReader features_;
  at::Tensor feature_table_;
  ModelOptions options_;
  Task task_;
  ColumnScaling target_scaling_;
  BlockMaker blocks_;
  const Engine& engine_;
};

}  // namespace khop
