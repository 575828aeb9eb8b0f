#pragma once

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "ingest/input_graph.h"

// Features as 16-bit floats.
namespace khop {

// Fails if storing the features as `type` would make one of them infinite.
absl::Status CheckFeaturesFit(const Matrix& features, Dtype type,
                              absl::FunctionRef<std::string(size_t row)> describe);

// To the nearest float16 or bfloat16, and between two to the even one.
void RoundToHalves(std::span<const float> values, Dtype type, uint16_t* out);

}  // namespace khop
