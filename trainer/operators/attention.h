#pragma once

#include "trainer/operators/kernels.h"

// GAT's softmax over each row's entries, of which the first is the destination itself. A vertex
// has a score as a source for each head, and then one as a destination for each.
namespace khop {

inline constexpr float kAttentionSlope = 0.2F;

// Writes a share for each entry and head.
void Attend(const SparseView& graph, Matrix<const float> scores, float* shares);

// Adds the gradient by the scores to `out`. The graph's weights are the shares after dropout, and
// `gradient` is by those.
void AttendBackward(const SparseView& graph, Matrix<const float> scores, const float* shares,
                    const float* gradient, Matrix<float> out);

}  // namespace khop
