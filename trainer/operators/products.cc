#include "trainer/operators/products.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

// Highway compiles the middle of this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "trainer/operators/products.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace khop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> kFloats;
using Vector = hn::Vec<decltype(kFloats)>;
constexpr int64_t kLanes = hn::MaxLanes(kFloats);

// The sums of a block of the result fill three quarters of the vector registers.
constexpr int64_t kBlockRows = 6;
constexpr int64_t kPanelVectors = kLanes == 16 ? 4 : 2;
constexpr int64_t kPanelWidth = kPanelVectors * kLanes;

int64_t VectorLanes() { return kLanes; }
int64_t PanelWidth() { return kPanelWidth; }

// A block of fewer rows computes its last one again.
HWY_INLINE void MultiplyBlock(Matrix<const float> left, const float* panel, Matrix<float> out,
                              std::span<const uintptr_t> lines) {
  std::array<const float*, kBlockRows> rows;
  std::array<std::array<Vector, kPanelVectors>, kBlockRows> sums;
  for (int64_t row = 0; row < kBlockRows; ++row) {
    rows[row] = left[std::min(row, left.rows - 1)];
    sums[row].fill(hn::Zero(kFloats));
  }
  auto line = lines.begin();
  // Unrolled, this loop makes GCC spill a sum.
#pragma GCC unroll 1
  for (int64_t k = 0; k < left.width; ++k, panel += kPanelWidth) {
    if (k % 4 == 0 && line != lines.end()) Lookahead::Fetch(*line++);
#pragma GCC unroll kBlockRows
    for (int64_t row = 0; row < kBlockRows; ++row) {
      const Vector factor = hn::Set(kFloats, rows[row][k]);
#pragma GCC unroll kPanelVectors
      for (int64_t i = 0; i < kPanelVectors; ++i) {
        sums[row][i] = hn::MulAdd(factor, hn::LoadU(kFloats, panel + i * kLanes), sums[row][i]);
      }
    }
  }
#pragma GCC unroll kBlockRows
  for (int64_t row = 0; row < kBlockRows; ++row) {
    float* const values = out[std::min(row, out.rows - 1)];
#pragma GCC unroll kPanelVectors
    for (int64_t i = 0; i < kPanelVectors; ++i) {
      const int64_t room = out.width - i * kLanes;
      if (room >= kLanes) {
        hn::StoreU(sums[row][i], kFloats, values + i * kLanes);
      } else if (room > 0) {
        hn::StoreN(sums[row][i], kFloats, values + i * kLanes, room);
      }
    }
  }
}

void MultiplyPanels(Matrix<const float> left, const float* right, Matrix<float> out,
                    const Lookahead& next) {
  const int64_t steps = hwy::DivCeil(out.width, kPanelWidth) * hwy::DivCeil(out.rows, kBlockRows);
  std::span<const uintptr_t> lines = next.lines();
  const size_t lines_per_step = hwy::DivCeil(lines.size(), steps);
  for (int64_t column = 0; column < out.width; column += kPanelWidth) {
    for (int64_t row = 0; row < out.rows; row += kBlockRows) {
      const Range rows{row, std::min(out.rows, row + kBlockRows)};
      const auto share = lines.first(std::min(lines_per_step, lines.size()));
      lines = lines.subspan(share.size());
      MultiplyBlock(left.Rows(rows), right + column * left.width,
                    out.Rows(rows).Columns(column, std::min(kPanelWidth, out.width - column)),
                    share);
    }
  }
}

// A strip of `inputs` stays in the first cache, and one row of it in `out` stays in registers while
// that column's marks are read.
template <size_t kVectors>
void AddMarkedStrip(Matrix<const uint32_t> marks, Matrix<const float> gradient,
                    Matrix<const float> inputs, Matrix<float> out) {
  for (int64_t column = 0; column < gradient.width; ++column) {
    uint64_t rows = marks[0][column];
    if (marks.rows > 1) rows |= uint64_t{marks[1][column]} << kGroupRows;
    std::array<Vector, kVectors> sums;
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors; ++i) sums[i] = hn::LoadU(kFloats, out[column] + i * kLanes);
    for (; rows != 0; rows &= rows - 1) {
      const int row = std::countr_zero(rows);
      const Vector factor = hn::Set(kFloats, gradient[row][column]);
      const float* const input = inputs[row];
#pragma GCC unroll 16
      for (size_t i = 0; i < kVectors; ++i) {
        sums[i] = hn::MulAdd(factor, hn::LoadU(kFloats, input + i * kLanes), sums[i]);
      }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kVectors; ++i) hn::StoreU(sums[i], kFloats, out[column] + i * kLanes);
  }
}

template <size_t... kIndices>
constexpr auto StripsByWidth(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{&AddMarkedStrip<kIndices + 1>...};
}

void AddMarkedProduct(Matrix<const uint32_t> marks, Matrix<const float> gradient,
                      Matrix<const float> inputs, Matrix<float> out) {
  // Two groups of rows this wide take about 28 KiB.
  constexpr int64_t kMaxVectors = kLanes == 16 ? 8 : 13;
  static constexpr auto kStrips = StripsByWidth(std::make_index_sequence<kMaxVectors>());
  const int64_t vectors = inputs.width / kLanes;
  const int64_t strips = hwy::DivCeil(vectors, kMaxVectors);
  for (int64_t strip = 0; strip < strips; ++strip) {
    const Range own{vectors * strip / strips, vectors * (strip + 1) / strips};
    kStrips[own.size() - 1](marks, gradient,
                            inputs.Columns(own.begin * kLanes, own.size() * kLanes),
                            out.Columns(own.begin * kLanes, own.size() * kLanes));
  }
}

}  // namespace khop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace khop {

HWY_EXPORT(VectorLanes);
HWY_EXPORT(PanelWidth);
HWY_EXPORT(MultiplyPanels);
HWY_EXPORT(AddMarkedProduct);

int64_t VectorLanes() { return HWY_DYNAMIC_DISPATCH(VectorLanes)(); }
int64_t PanelWidth() { return HWY_DYNAMIC_DISPATCH(PanelWidth)(); }

void MultiplyPanels(Matrix<const float> left, const float* right, Matrix<float> out,
                    const Lookahead& next) {
  HWY_DYNAMIC_DISPATCH(MultiplyPanels)(left, right, out, next);
}

void AddMarkedProduct(Matrix<const uint32_t> marks, Matrix<const float> gradient,
                      Matrix<const float> inputs, Matrix<float> out) {
  HWY_DYNAMIC_DISPATCH(AddMarkedProduct)(marks, gradient, inputs, out);
}

}  // namespace khop
#endif
