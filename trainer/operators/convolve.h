#pragma once

#include "trainer/operators/operators.h"

namespace khop {

// `Operators::Convolve` on the CPU. Each tile of destinations is aggregated, multiplied and
// activated before it leaves the cache.
at::Tensor ConvolveInTiles(Arithmetic arithmetic, const Block& block, const at::Tensor& input,
                           const at::Tensor& weight, const at::Tensor& bias,
                           const Activation& activation);

// transpose(sparse) * gradient, which has `rows` rows.
at::Tensor PropagateBack(const SparseView& sparse, const at::Tensor& gradient, int64_t rows);

}  // namespace khop
