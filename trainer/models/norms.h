#pragma once

#include <memory>
#include <string>

#include "trainer/ddp/group.h"
#include "trainer/models/parameters.h"
#include "trainer/options.h"

namespace khop {

enum class Mode : uint8_t { kTraining, kEvaluation };

class Normalization {
 public:
  virtual ~Normalization() = default;

  // In training it may use the group, forwards and backwards, and throws if that fails.
  virtual at::Tensor Apply(const at::Tensor& values, Mode mode) = 0;
  // Lets the last training batch count in the running statistics.
  virtual void Commit() {}
};

// Null for `Norm::kNone`. The group must outlive it.
std::unique_ptr<Normalization> NewNormalization(Norm norm, const std::string& prefix, int64_t width,
                                                Parameters& parameters, Group& group);

}  // namespace khop
