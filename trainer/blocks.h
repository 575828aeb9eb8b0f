#pragma once

#include <span>
#include <vector>

#include "client/client.h"
#include "trainer/models/model.h"

namespace khop {

// Turns a batch's hops into a model's blocks. Threads may share it.
class BlockMaker {
 public:
  // What a batch's blocks are views of. It can serve one batch after another.
  struct Storage {
    Buffer<Degree> degrees;
    // By layer.
    std::vector<SparseMatrix> matrices;
  };

  // With edge weights, it uses the group. The engine must outlive it.
  static absl::StatusOr<BlockMaker> Create(const std::shared_ptr<const Client>& client,
                                           const ModelOptions& options, const Engine& engine,
                                           Group& group);

  // Adds what the model reads of the graph's structure, after the plan's own columns.
  Plan Extend(Plan plan) const;

  absl::Status Weigh(const Batch& batch, Storage& storage) const;
  // After `Weigh`, by layer, on the engine's device.
  std::vector<Block> Upload(const Batch& batch, const Storage& storage) const;

 private:
  BlockMaker(const Schema& schema, const ModelKind& kind, const Engine& engine);
  bool counts_degrees() const { return kind_.reads_degrees && weighted_degrees_.empty(); }

  ModelKind kind_;
  const Engine* engine_;
  Column degree_column_;
  // By vertex. Empty unless edge weights count.
  std::vector<Degree> weighted_degrees_;
};

}  // namespace khop
