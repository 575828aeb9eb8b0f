#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "trainer/ranks.h"

namespace khop {

// Only a build with CUDA has it. It waits for the other ranks without a deadline of its own.
c10::intrusive_ptr<c10d::Backend> NewNcclBackend(const c10::intrusive_ptr<c10d::Store>& store,
                                                 const Ranks& ranks,
                                                 std::chrono::milliseconds timeout,
                                                 c10::Device device);

}  // namespace khop
