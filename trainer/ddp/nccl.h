#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "trainer/ranks.h"

namespace khop {

// Only a build with CUDA has it. The first collective connects the ranks.
c10::intrusive_ptr<c10d::Backend> NewNcclBackend(const c10::intrusive_ptr<c10d::Store>& store,
                                                 const Ranks& ranks,
                                                 std::chrono::milliseconds timeout);

}  // namespace khop
