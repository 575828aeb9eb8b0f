#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "client/router.h"

namespace khop {

// Cuts vertices into runs whose samples fit a bounded buffer, and calls `use` with each. A run has
// at most `max_vertices`. A hub whose sample alone exceeds the buffer is a run of its own.
absl::Status ForEachBlock(Router& router, const SampleSpec& spec, std::span<const Vertex> vertices,
                          size_t max_vertices, absl::FunctionRef<absl::Status(RowRun)> use);

}  // namespace khop
