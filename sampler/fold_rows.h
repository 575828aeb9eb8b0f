#pragma once

#include <cstddef>

#include "sampler/reduce.h"

// The inner loop of a reduction, for each type of feature and each instruction set.
namespace khop {

// A few rows of one group.
struct Fold {
  const std::byte* const* rows = nullptr;
  size_t count = 0;
  // As many addresses again, of what is needed soon.
  const std::byte* const* coming = nullptr;
  size_t width = 0;
  // What the group's earlier rows gave, if it has any. It may be `result` too.
  const double* carried = nullptr;
  double factor = 1;
  bool as_float64 = false;
  std::byte* result = nullptr;
};

using Folder = void (*)(const Fold& fold);

// `type` is one of `kFeatureTypes`. A mean is a sum with a factor.
Folder FolderFor(Dtype type, Reduction reduction);

}  // namespace khop
