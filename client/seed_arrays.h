#pragma once

#include "client/arrays.h"

// The arrays that say what a batch's seeds are.
namespace khop {

// Fills `made.seeds`.
void AddSeedArrays(const Schema& schema, const ArrayOptions& options, const Batch& batch,
                   BatchArrays& made);

// PyG's `batch`, for a batch whose trees grow apart: the seed or pair that each vertex is there
// for.
Array OwnersOf(const VertexSet& set, const Batch& batch, BatchArrays& made);

}  // namespace khop
