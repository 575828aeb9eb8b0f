#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <string>
#include <vector>

#include "base/status.h"

namespace khop {

// A model's tensors, under the names that PyG gives them. Checkpoints keep them in the order in
// which they were added.
class Parameters {
 public:
  explicit Parameters(at::Device device) : device_(device) {}

  // Drawn uniformly from [-bound, bound].
  at::Tensor AddRandom(std::string name, at::IntArrayRef size, double bound, uint64_t key);
  at::Tensor AddConstant(std::string name, int64_t size, float value);
  // Saved with the others, and not trained.
  at::Tensor AddStatistic(std::string name, int64_t size, float value);

  const std::vector<at::Tensor>& trained() const { return trained_; }

  // All in one array.
  std::vector<float> Values() const;
  absl::Status SetValues(std::span<const float> values);

  // The content of a file that `torch.load` reads as a state dict.
  std::string ToTorchFile() const;
  absl::Status ReadTorchFile(std::string_view file);

 private:
  at::Tensor Add(std::string name, const at::Tensor& values, bool is_trained);

  at::Device device_;
  std::vector<std::string> names_;
  std::vector<at::Tensor> all_;
  std::vector<at::Tensor> trained_;
};

// The bounds of Glorot and Bengio's initialisation, and of PyTorch's own for a linear layer.
double GlorotBound(int64_t inputs, int64_t outputs);
double LinearBound(int64_t inputs);

std::vector<float> ToVector(const at::Tensor& tensor);
absl::Status CopyFromVector(std::span<const float> values, at::TensorList tensors);

}  // namespace khop
