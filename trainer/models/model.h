#pragma once

#include <memory>
#include <span>
#include <vector>

#include "trainer/engine.h"
#include "trainer/models/convolution.h"
#include "trainer/models/norms.h"

namespace khop {

ModelKind KindOf(Architecture architecture);

struct ModelShape {
  int64_t layers = 0;
  int64_t features = 0;
  int64_t outputs = 0;
};

// A stack of layers, as in PyG's `models`: a convolution, its input added if residual, and in all
// layers but the last a norm, a ReLU and dropout.
class Model {
 public:
  // The engine and the group must outlive it.
  Model(const ModelOptions& options, const ModelShape& shape, uint64_t seed, const Engine& engine,
        Group& group);

  Parameters& parameters() { return parameters_; }

  // A row for each seed. Block 0 reads the features.
  at::Tensor Forward(std::span<const Block> blocks, at::Tensor features, StepId id, Mode mode);
  // Follows a training pass whose step is taken.
  void Commit();

  // One layer in the two halves of `Convolution`. `own_rows` are the destinations' rows of `sent`.
  at::Tensor Send(int64_t layer, const at::Tensor& input) const;
  at::Tensor Receive(int64_t layer, const Block& block, const at::Tensor& sent,
                     const at::Tensor& own_rows) const;

 private:
  struct Layer {
    int64_t outputs = 0;
    bool is_last = false;
    std::unique_ptr<Convolution> convolution;
    // Fits a residual to the output's width, in the first layer and the last.
    at::Tensor skip_weight;
    std::unique_ptr<Normalization> norm;
  };

  at::Tensor Skip(const Layer& layer, const at::Tensor& input) const;
  // `convolve` takes the activation that it can apply by itself.
  template <typename Convolve>
  at::Tensor Apply(const Layer& layer, const Block& block, const Convolve& convolve,
                   const at::Tensor& skipped, const Dropout& dropout, Mode mode) const;

  ModelOptions options_;
  const Operators& operators_;
  Parameters parameters_;
  std::vector<Layer> layers_;
};

}  // namespace khop
