#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/LegacyTypeDispatch.h>

#include <algorithm>
#include <atomic>

#include "trainer/operators/operators.h"

// How the fused operators see tensors, and share their rows among threads.
namespace khop {

inline Matrix<float> MatrixOf(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), tensor.size(0), tensor.size(1), tensor.stride(0)};
}

// `weights` has a value for each entry, or a row.
inline SparseView SparseOf(const at::Tensor& offsets, const at::Tensor& columns,
                           const at::Tensor& weights) {
  return {offsets.const_data_ptr<int64_t>(), columns.const_data_ptr<int32_t>(),
          weights.const_data_ptr<float>(), offsets.size(0) - 1,
          weights.dim() == 1 ? 1 : weights.size(1)};
}

inline const Vertex* VerticesOf(const Block& block) {
  return static_cast<const Vertex*>(block.vertices.const_data_ptr());
}

// Threads take the next job as they come free, since the loader takes a core from one at times.
template <typename Work>
void ForEachInParallel(int64_t jobs, const Work& work) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::min<int64_t>(jobs, at::get_num_threads()), 1, [&](int64_t, int64_t) {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    for (int64_t job = next++; job < jobs; job = next++) work(job);
  });
}

// Cuts rows into runs that stay in a core's cache from one step of the work to the next.
class Tiles {
 public:
  Tiles(int64_t rows, int64_t values_per_row)
      : rows_(rows), size_(std::clamp<int64_t>(kValues / values_per_row / kStep, 2, 16) * kStep) {}

  int64_t count() const { return (rows_ + size_ - 1) / size_; }
  Range operator[](int64_t tile) const {
    return {tile * size_, std::min(rows_, (tile + 1) * size_)};
  }

  template <typename Work>
  void InParallel(const Work& work) const {
    ForEachInParallel(count(), [&](int64_t tile) { work((*this)[tile]); });
  }

 private:
  static constexpr int64_t kValues = 96 << 10;
  // A multiple of the rows that the matrix libraries' inner loops take at a time.
  static constexpr int64_t kStep = 96;

  int64_t rows_;
  int64_t size_;
};

}  // namespace khop
