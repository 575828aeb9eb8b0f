#include "trainer/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cpu.h"
#include "base/random.h"

namespace khop {
namespace {

inline void AddScaled(float weight, const float* __restrict from, float* __restrict to,
                      int64_t width) {
  for (int64_t i = 0; i < width; ++i) to[i] += weight * from[i];
}

// MurmurHash3's finaliser. Its 32-bit products vectorise on every x86-64, unlike those of `Mix`.
inline uint32_t Mix32(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x85ebca6b;
  x = (x ^ (x >> 13)) * 0xc2b2ae35;
  return x ^ (x >> 16);
}

template <bool kRelu>
inline void Mask(const Dropout& dropout, Matrix<float> values, Range rows) {
  const auto threshold = static_cast<uint32_t>(static_cast<double>(dropout.rate) * 0x1p32);
  const float scale = dropout.scale();
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const uint64_t key = Derive(dropout.key, dropout.vertices[row]);
    const auto start = static_cast<uint32_t>(key);
    const auto stride = static_cast<uint32_t>(key >> 32) | 1;
    float* const value = values[row];
    for (int32_t i = 0; i < values.width; ++i) {
      const float factor = Mix32(start + i * stride) >= threshold ? scale : 0;
      // std::max keeps a NaN, so that a run which diverges shows it.
      value[i] = (kRelu ? std::max(value[i], 0.0F) : value[i]) * factor;
    }
  }
}

}  // namespace

KHOP_PER_CPU void Multiply(const SparseMatrix& sparse, Matrix<const float> dense, Matrix<float> out,
                           Range rows) {
  constexpr int64_t kEntriesAhead = 8;
  const size_t prefetched = std::min<size_t>(out.width * sizeof(float), 16 * kCacheLineBytes);
  const int64_t last = sparse.offsets[rows.end] - 1;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    std::fill_n(out[row], out.width, 0.0F);
    for (int64_t entry = sparse.offsets[row]; entry < sparse.offsets[row + 1]; ++entry) {
      Prefetch(dense[sparse.columns[std::min(entry + kEntriesAhead, last)]], prefetched);
      AddScaled(sparse.weights[entry], dense[sparse.columns[entry]], out[row], out.width);
    }
  }
}

KHOP_PER_CPU void MultiplyTransposed(const SparseMatrix& sparse, Matrix<const float> dense,
                                     Matrix<float> out, Range rows) {
  std::fill(out[rows.begin], out[rows.end], 0.0F);
  for (int64_t row = 0; row < sparse.rows(); ++row) {
    for (int64_t entry = sparse.offsets[row]; entry < sparse.offsets[row + 1]; ++entry) {
      const int64_t column = sparse.columns[entry];
      if (column < rows.begin || column >= rows.end) continue;
      AddScaled(sparse.weights[entry], dense[row], out[column], out.width);
    }
  }
}

KHOP_PER_CPU void ApplyDropout(const Dropout& dropout, Matrix<float> values, Range rows) {
  Mask<false>(dropout, values, rows);
}

KHOP_PER_CPU void ApplyReluAndDropout(const Dropout& dropout, Matrix<float> values, Range rows) {
  Mask<true>(dropout, values, rows);
}

KHOP_PER_CPU void NormalizeRows(Matrix<float> values, Range rows) {
  // A fixed number of partial sums, so that every vector width adds in the same order.
  constexpr int64_t kLanes = 16;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    float* const value = values[row];
    std::array<float, kLanes> partial{};
    int64_t at = 0;
    for (; at + kLanes <= values.width; at += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane) partial[lane] += std::abs(value[at + lane]);
    }
    float sum = 0;
    for (; at < values.width; ++at) sum += std::abs(value[at]);
    for (const float part : partial) sum += part;
    if (sum == 0) continue;
    for (int64_t i = 0; i < values.width; ++i) value[i] /= sum;
  }
}

}  // namespace khop
