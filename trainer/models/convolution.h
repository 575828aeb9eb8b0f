#pragma once

#include <memory>
#include <span>
#include <string>

#include "client/gcn_weights.h"
#include "trainer/degrees.h"
#include "trainer/models/parameters.h"
#include "trainer/operators/operators.h"

namespace khop {

struct LayerSpec {
  // Starts the names of its parameters.
  std::string prefix;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t heads = 1;
  bool is_last = false;
  // Keys the first weights.
  uint64_t key = 0;
  const Operators& operators;
};

// The part of a layer that differs between models.
class Convolution {
 public:
  virtual ~Convolution() = default;

  // Aggregating comes first, which leaves the dense product only the rows that the next layer
  // reads.
  virtual at::Tensor Forward(const Block& block, const at::Tensor& input,
                             const Dropout& edge_dropout, const Activation& activation) const = 0;

  // The same in two halves, without dropout, for a whole graph. There each row is read along all of
  // its edges, so it pays to make it narrow first.
  virtual at::Tensor Send(const at::Tensor& input) const = 0;
  virtual at::Tensor Receive(const Block& block, const at::Tensor& sent,
                             const Activation& activation) const = 0;
};

struct ModelKind {
  bool reads_degrees = false;
  // Whether `Forward` reads its input through `Convolve` alone.
  bool only_convolves = false;
  // Makes a hop's block. It runs on the loader's threads.
  void (*weigh)(const Hop& hop, SparseMatrix& matrix) = nullptr;
  std::unique_ptr<Convolution> (*make_layer)(const LayerSpec& spec,
                                             Parameters& parameters) = nullptr;
};

template <typename Layer>
std::unique_ptr<Convolution> MakeLayer(const LayerSpec& spec, Parameters& parameters) {
  return std::make_unique<Layer>(spec, parameters);
}

ModelKind GcnKind();
ModelKind SageKind();
ModelKind GatKind();

}  // namespace khop
