#pragma once

#include <cstdint>

#include "trainer/operators/kernels.h"

// The two large float32 products of a layer, for what a matrix library cannot do: the first fetches
// the next rows from memory while it computes, and the second skips what the ReLU zeroed.
namespace khop {

// Cache lines that will be read soon. A product asks for them one by one, since a burst would fill
// the core's queue of misses and stall it.
class Lookahead {
 public:
  [[gnu::always_inline]] static void Fetch(uintptr_t line) {
    constexpr int kOuterCaches = 2;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced.
    __builtin_prefetch(reinterpret_cast<const void*>(line), 0, kOuterCaches);
  }

  void Clear() { lines_.clear(); }
  void Add(const float* values, int64_t count) {
    const auto first = reinterpret_cast<uintptr_t>(values) / kCacheLineBytes;
    const auto last = (reinterpret_cast<uintptr_t>(values + count) - 1) / kCacheLineBytes;
    // Page-table walks overlap only in a burst, so each run's first line goes at once.
    Fetch(first * kCacheLineBytes);
    uintptr_t* const added = lines_.extend(last + 1 - first);
    for (uintptr_t line = first; line <= last; ++line) added[line - first] = line * kCacheLineBytes;
  }
  // Beyond this, the lines would push each other out of a core's second cache.
  bool is_full() const { return lines_.size() * kCacheLineBytes >= 192 << 10; }
  std::span<const uintptr_t> lines() const { return lines_; }

 private:
  Buffer<uintptr_t> lines_;
};

// The floats in one of this CPU's vectors, and in a row of a panel.
int64_t VectorLanes();
int64_t PanelWidth();

// out = left * right. `right` is cut into panels of `PanelWidth()` columns, the last filled with
// zeros, which follow each other row by row.
void MultiplyPanels(Matrix<const float> left, const float* right, Matrix<float> out,
                    const Lookahead& next);

// out += transpose(gradient) * inputs, reading only the marked values of the gradient. It takes at
// most two groups of rows. `inputs` and `out` have whole vectors in each row.
void AddMarkedProduct(Matrix<const uint32_t> marks, Matrix<const float> gradient,
                      Matrix<const float> inputs, Matrix<float> out);

}  // namespace khop
