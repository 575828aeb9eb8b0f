#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "client/batch.h"
#include "graph/schema.h"
#include "trainer/kernels.h"

namespace khop {

// The batches that a GCN reads.
Plan GcnPlan(const Schema& schema, std::vector<int64_t> fanouts);

// A batch made by `GcnPlan`, as the matrices of each layer. It can be reused for another batch.
//
// With d(v) for v's stored in-degree counting exactly one self-loop, an edge u>v weighs
// 1 / sqrt(d(u) d(v)). The self-loop is always there, and the sampled neighbours are scaled up to
// stand for all of them. So with every neighbour a layer equals full-graph GCN.
class GcnInput {
 public:
  // Both must outlive their use.
  void Read(const Schema& schema, Batch& batch);

  const StepId& id() const { return batch_->id; }
  std::span<const Vertex> vertices() const { return batch_->types.front().vertices; }
  // The batch's own memory, a row of `feature_column()` for each vertex.
  std::byte* features() const;
  const Column& feature_column() const { return *feature_column_; }
  // One for each seed.
  std::span<const int32_t> labels() const;
  // Layer 0 reads the features, and the last gives a row for each seed.
  const SparseMatrix& propagation(size_t layer) const { return layers_[layer]; }

 private:
  void Weigh(const EdgeSet& edges, SparseMatrix& matrix) const;

  Batch* batch_ = nullptr;
  const Column* feature_column_ = nullptr;
  // Without self-loops.
  Buffer<float> degrees_;
  Buffer<float> inverse_roots_;
  std::vector<SparseMatrix> layers_;
};

}  // namespace khop
