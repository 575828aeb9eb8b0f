#include "trainer/operators/kernels.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/cpu.h"
#include "base/random.h"

namespace khop {
namespace {

// Keeps the rows of the coming entries on their way from memory.
class RowFetcher {
 public:
  RowFetcher(const SparseView& sparse, Matrix<const float> dense, int64_t fetched = 0)
      : sparse_(sparse),
        dense_(dense),
        bytes_(std::min(dense.width * sizeof(float), kMaxRowBytes)),
        ahead_(static_cast<int64_t>(kBytesAhead / std::max(bytes_, 2 * kCacheLineBytes))),
        next_(sparse.offsets[0] + fetched),
        end_(sparse.offsets[sparse.rows]) {}

  [[gnu::always_inline]] void Reach(int64_t entry) {
    for (const int64_t last = std::min(entry + ahead_, end_); next_ < last; ++next_) {
      Prefetch(sparse_.RowOf(next_, dense_), bytes_);
    }
  }

 private:
  // The CPU's own prefetcher takes over in a longer row.
  static constexpr size_t kMaxRowBytes = 1 << 10;
  static constexpr size_t kBytesAhead = 6 << 10;

  SparseView sparse_;
  Matrix<const float> dense_;
  size_t bytes_;
  int64_t ahead_;
  int64_t next_;
  int64_t end_;
};

// Several rows at once spare loads and stores of the sum.
template <int kRows, bool kIsFirst>
[[gnu::always_inline]] inline void AddEntries(const SparseView& sparse, int64_t entry, int64_t head,
                                              Matrix<const float> dense, float* __restrict out) {
  std::array<const float*, kRows> rows;
  std::array<float, kRows> factors;
  for (int k = 0; k < kRows; ++k) {
    rows[k] = sparse.RowOf(entry + k, dense);
    factors[k] = sparse.weights[(entry + k) * sparse.heads + head];
  }
#pragma omp simd
  for (int64_t i = 0; i < dense.width; ++i) {
    float sum = factors[0] * rows[0][i];
    if constexpr (!kIsFirst) sum += out[i];
    for (int k = 1; k < kRows; ++k) sum += factors[k] * rows[k][i];
    out[i] = sum;
  }
}

// A fixed number of partial sums, so that every vector width adds in the same order.
[[gnu::always_inline]] inline float Dot(const float* a, const float* b, int64_t size) {
  constexpr int64_t kLanes = 8;
  using Lanes [[gnu::vector_size(kLanes * sizeof(float)), gnu::aligned(4)]] = float;
  Lanes partial{};
  int64_t at = 0;
  for (; at + kLanes <= size; at += kLanes) {
    partial += *reinterpret_cast<const Lanes*>(a + at) * *reinterpret_cast<const Lanes*>(b + at);
  }
  float sum = 0;
  for (; at < size; ++at) sum += a[at] * b[at];
  for (int lane = 0; lane < kLanes; ++lane) sum += partial[lane];
  return sum;
}

// The factors of one vertex's values.
class Mask {
 public:
  Mask(const Dropout& dropout, Vertex vertex)
      : key_(Derive(dropout.key, vertex)),
        threshold_(dropout.threshold()),
        scale_(dropout.scale()) {}

  float operator[](uint32_t column) const {
    uint32_t x = static_cast<uint32_t>(key_) + column * (static_cast<uint32_t>(key_ >> 32) | 1);
    x = (x ^ (x >> 16)) * kMurmurFirst;
    x = (x ^ (x >> 13)) * kMurmurSecond;
    return (x ^ (x >> 16)) >= threshold_ ? scale_ : 0;
  }

 private:
  uint64_t key_;
  uint32_t threshold_;
  float scale_;
};

}  // namespace

void SparseMatrix::Reset(int64_t rows, int64_t max_entries) {
  offsets_.resize(rows + 1);
  columns_.resize(max_entries);
  weights_.resize(max_entries);
  offsets_[0] = rows_ = entries_ = 0;
}

void SparseMatrix::Transpose(const SparseView& other, int64_t columns) {
  const int64_t entries = other.offsets[other.rows];
  Reset(columns, entries * other.heads);
  rows_ = columns;
  entries_ = entries * other.heads;
  // Each offset starts at its row's start, one place late, and moves to its end as the row fills.
  std::fill(offsets_.begin(), offsets_.end(), 0);
  int64_t* const next = offsets_.data() + 1;
  for (int64_t entry = 0; entry < entries; ++entry) next[other.columns[entry]] += other.heads;
  std::exclusive_scan(next, next + columns, next, int64_t{0});
  for (int64_t row = 0; row < other.rows; ++row) {
    for (int64_t entry = other.offsets[row]; entry < other.offsets[row + 1]; ++entry) {
      for (int64_t head = 0; head < other.heads; ++head) {
        const int64_t place = next[other.columns[entry]]++;
        columns_[place] = static_cast<int32_t>(head * other.rows + row);
        weights_[place] = other.weights[entry * other.heads + head];
      }
    }
  }
}

void SparseMatrix::Renumber(std::span<const int64_t> places) {
  for (int32_t& column : std::span(columns_.data(), entries_)) {
    column = static_cast<int32_t>(places[column]);
  }
}

KHOP_PER_CPU void Multiply(const SparseView& sparse, int64_t head, Matrix<const float> dense,
                           Matrix<float> out, int64_t fetched) {
  RowFetcher fetcher(sparse, dense, fetched);
  const auto parts = static_cast<uint32_t>(out.width / dense.width);
  for (uint32_t row = 0; row < sparse.rows; ++row) {
    float* const sum = out[row / parts] + row % parts * dense.width;
    int64_t entry = sparse.offsets[row];
    const int64_t end = sparse.offsets[row + 1];
    const auto add = [&]<int kRows, bool kIsFirst> [[gnu::always_inline]] () {
      fetcher.Reach(entry + kRows);
      AddEntries<kRows, kIsFirst>(sparse, entry, head, dense, sum);
      entry += kRows;
    };
    if (entry == end) {
      std::fill_n(sum, dense.width, 0.0F);
    } else if ((end - entry) % 2 == 1) {
      add.operator()<1, true>();
    } else {
      add.operator()<2, true>();
    }
    while (entry + 4 <= end) add.operator()<4, false>();
    if (entry < end) add.operator()<2, false>();
  }
}

KHOP_PER_CPU void MultiplyBackward(const SparseView& sparse, int64_t head,
                                   Matrix<const float> dense, Matrix<const float> gradient,
                                   float* out) {
  RowFetcher fetcher(sparse, dense);
  for (int64_t row = 0; row < sparse.rows; ++row) {
    for (int64_t entry = sparse.offsets[row]; entry < sparse.offsets[row + 1]; ++entry) {
      fetcher.Reach(entry);
      out[entry * sparse.heads + head] =
          Dot(gradient[row], dense[sparse.columns[entry]], dense.width);
    }
  }
}

KHOP_PER_CPU void ApplyDropout(const Dropout& dropout, const Vertex* vertices,
                               Matrix<float> values) {
  for (int64_t row = 0; row < values.rows; ++row) {
    const Mask mask(dropout, vertices[row]);
    float* const value = values[row];
    for (int32_t i = 0; i < values.width; ++i) value[i] *= mask[i];
  }
}

KHOP_PER_CPU void Activate(const float* __restrict bias, const Dropout& dropout,
                           const Vertex* vertices, Matrix<float> values) {
  for (int64_t row = 0; row < values.rows; ++row) {
    float* const value = values[row];
    // std::max keeps a NaN, so that a run which diverges shows it.
    const auto rectified = [&](int32_t i) { return std::max(value[i] + bias[i], 0.0F); };
    if (dropout.rate == 0) {
      for (int32_t i = 0; i < values.width; ++i) value[i] = rectified(i);
    } else {
      const Mask mask(dropout, vertices[row]);
      for (int32_t i = 0; i < values.width; ++i) value[i] = rectified(i) * mask[i];
    }
  }
}

KHOP_PER_CPU void MarkPositive(Matrix<const float> values, Matrix<uint32_t> marks) {
  for (int64_t row = 0; row < values.rows; ++row) {
    uint32_t* __restrict const words = marks[row / kGroupRows];
    const uint32_t bit = uint32_t{1} << (row % kGroupRows);
    if (bit == 1) std::fill_n(words, values.width, 0);
    for (int64_t i = 0; i < values.width; ++i) words[i] |= values[row][i] > 0 ? bit : 0;
  }
}

KHOP_PER_CPU void KeepMarked(Matrix<const uint32_t> marks, float scale,
                             Matrix<const float> gradient, Matrix<float> out) {
  for (int64_t row = 0; row < out.rows; ++row) {
    const uint32_t* const words = marks[row / kGroupRows];
    const uint32_t bit = uint32_t{1} << (row % kGroupRows);
#pragma omp simd
    for (int64_t i = 0; i < out.width; ++i) {
      out[row][i] = gradient[row][i] * ((words[i] & bit) != 0 ? scale : 0);
    }
  }
}

KHOP_PER_CPU void AddToRows(const float* __restrict bias, Matrix<float> values) {
  for (int64_t row = 0; row < values.rows; ++row) {
    for (int64_t i = 0; i < values.width; ++i) values[row][i] += bias[i];
  }
}

KHOP_PER_CPU void AddRowsTo(Matrix<const float> values, float* __restrict sums) {
  for (int64_t row = 0; row < values.rows; ++row) {
    for (int64_t i = 0; i < values.width; ++i) sums[i] += values[row][i];
  }
}

}  // namespace khop
