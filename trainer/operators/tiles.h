#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <atomic>

#include "trainer/operators/operators.h"

// How the fused operators see tensors, and share their rows among threads.
namespace khop {

inline Matrix<float> MatrixOf(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), tensor.size(0), tensor.size(1), tensor.stride(0)};
}

// Room for the marks of `values`, and those of some of its rows, which start a group.
inline at::Tensor NewMarks(const at::Tensor& values) {
  return at::empty({CountGroups(values.size(0)), values.size(1)}, at::kUInt32);
}

inline Matrix<uint32_t> MarksOf(const at::Tensor& marks, Range rows) {
  const Matrix<uint32_t> all{marks.data_ptr<uint32_t>(), marks.size(0), marks.size(1)};
  return all.Rows({rows.begin / kGroupRows, CountGroups(rows.end)});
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

// Calls `visit` on consecutive runs of at most `size` of `rows`.
template <typename Visit>
void InRuns(Range rows, int64_t size, const Visit& visit) {
  for (; rows.size() > 0; rows.begin += size) {
    visit(Range{rows.begin, std::min(rows.end, rows.begin + size)});
  }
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
  static constexpr int64_t kStep = 4 * kGroupRows;

  int64_t rows_;
  int64_t size_;
};

}  // namespace khop
