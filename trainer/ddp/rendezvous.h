#pragma once

#include <map>
#include <string>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "base/patience.h"
#include "trainer/ranks.h"

namespace khop {

struct Backends {
  // With keys of this attempt's own.
  c10::intrusive_ptr<c10d::Store> store;
  c10::intrusive_ptr<c10d::Backend> gloo;
  // Null unless the ranks compute on GPUs.
  c10::intrusive_ptr<c10d::Backend> nccl;
};

// Meets the other ranks, and connects c10d's backends to them.
absl::StatusOr<Backends> Rendezvous(const Ranks& ranks,
                                    const std::map<std::string, std::string>& settings,
                                    const WaitPolicy& wait, c10::Device device);

}  // namespace khop
