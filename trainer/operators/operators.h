#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <optional>

#include "trainer/operators/kernels.h"

namespace khop {

// One layer's edges, as a sparse matrix over the rows of the layer's input. Each destination has
// the same number of consecutive rows. On the CPU, the tensors are views of a batch's memory.
struct Block {
  at::Tensor offsets;
  at::Tensor columns;
  at::Tensor weights;
  // The vertex of each destination.
  at::Tensor vertices;
  // For the fused `Convolve` alone. If set, where each entry's input lies; the tensor is not read.
  const float* const* addresses = nullptr;

  int64_t rows() const { return offsets.size(0) - 1; }
  int64_t destinations() const { return vertices.size(0); }
};

// A ReLU and then this dropout, or nothing.
using Activation = std::optional<Dropout>;

enum class Arithmetic : uint8_t {
  kFloat32,
  kBFloat16,
  // Rounds factors and results alike and multiplies in float32, for a CPU without bfloat16
  // instructions.
  kEmulatedBFloat16,
};

// A factor or a result of a matrix product, at that precision.
inline at::Tensor Round(Arithmetic arithmetic, const at::Tensor& values) {
  if (arithmetic == Arithmetic::kFloat32) return values;
  const at::Tensor rounded = values.to(at::kBFloat16);
  return arithmetic == Arithmetic::kBFloat16 ? rounded : rounded.to(at::kFloat);
}

// What the models are made of. Inputs and results are float32, and all are differentiable. A block
// must stay as it is until the backward pass is over.
class Operators {
 public:
  enum class Heads : uint8_t { kShareInput, kSplitInput };

  explicit Operators(Arithmetic arithmetic) : arithmetic_(arithmetic) {}
  virtual ~Operators() = default;

  // activation((block * input) * weight^T + bias), with a destination's rows side by side.
  virtual at::Tensor Convolve(const Block& block, const at::Tensor& input, const at::Tensor& weight,
                              const at::Tensor& bias, const Activation& activation) const = 0;

  // block * input for each column of `weights` in place of the block's own, as heads x rows x
  // width. A split input has no gradient.
  virtual at::Tensor Propagate(const Block& block, const at::Tensor& weights,
                               const at::Tensor& input, Heads heads) const = 0;

  // The weights that attention.h describes, after dropout.
  virtual at::Tensor Attend(const Block& block, const at::Tensor& scores,
                            const Dropout& dropout) const = 0;

  // May overwrite `values`, which has a row for each destination.
  virtual at::Tensor Activate(const Block& block, const at::Tensor& values,
                              const Activation& activation) const = 0;

  // input * weight^T, for matrices or stacks of them.
  at::Tensor Project(const at::Tensor& input, const at::Tensor& weight) const {
    const at::Tensor product = Round(arithmetic_, input).matmul(Round(arithmetic_, weight).mT());
    return Round(arithmetic_, product).to(at::kFloat);
  }

  Arithmetic arithmetic() const { return arithmetic_; }

 private:
  Arithmetic arithmetic_;
};

// `ApplyDropout` on any device, for values with a row for each of `vertices`.
at::Tensor Drop(const Dropout& dropout, const at::Tensor& vertices, const at::Tensor& values);

// khop's own kernels, for the CPU.
std::unique_ptr<Operators> NewFusedOperators(Arithmetic arithmetic);
// The same results from LibTorch's operations alone, for any device.
std::unique_ptr<Operators> NewPortableOperators(Arithmetic arithmetic);

}  // namespace khop
