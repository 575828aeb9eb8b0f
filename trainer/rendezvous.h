#pragma once

#include <map>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "base/patience.h"
#include "trainer/ranks.h"

namespace khop {

// Meets the other ranks, and connects c10d's backend to them.
absl::StatusOr<c10::intrusive_ptr<c10d::Backend>> Rendezvous(
    const Ranks& ranks, const std::map<std::string, std::string>& settings, const WaitPolicy& wait);

}  // namespace khop
