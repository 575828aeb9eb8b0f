#pragma once

#include <ATen/core/Tensor.h>

#include "absl/functional/function_ref.h"
#include "trainer/kernels.h"

// khop's kernels as differentiable operations on float32 matrices.
namespace khop {

// Shares `rows` rows of `width` values among LibTorch's threads.
void ForRowsInParallel(int64_t rows, int64_t width, absl::FunctionRef<void(Range)> work);

// sparse * dense. `sparse` must stay as it is until the backward pass is over.
at::Tensor Propagate(const SparseMatrix& sparse, const at::Tensor& dense);

// In place.
at::Tensor ReluAndDropout(const at::Tensor& values, const Dropout& dropout);

}  // namespace khop
