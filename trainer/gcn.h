#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "trainer/gcn_input.h"
#include "trainer/options.h"

namespace khop {

enum class Mode : uint8_t { kTraining, kEvaluation };

// Kipf and Welling's graph convolutional network, with the parameters of PyG's `models.GCN`.
class Gcn {
 public:
  struct Parameter {
    std::string name;
    at::Tensor value;
  };

  Gcn(const TrainOptions& options, int64_t features, int64_t classes);

  // Each layer's weight, then its bias.
  const std::vector<Parameter>& parameters() const { return parameters_; }

  // The seeds' logits. It overwrites the batch's features.
  at::Tensor Forward(const GcnInput& input, Mode mode) const;

 private:
  bool normalize_features_;
  float input_dropout_;
  float dropout_;
  std::vector<Parameter> parameters_;
};

}  // namespace khop
