#include "trainer/features.h"

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <array>
#include <cmath>

#include "base/cpu.h"
#include "trainer/run/feature_match.h"

namespace khop {
namespace {

template <typename Short>
KHOP_PER_CPU void Widen(std::span<const Short> values, float* out) {
  for (size_t i = 0; i < values.size(); ++i) out[i] = values[i];
}

KHOP_PER_CPU void NormalizeRows(Matrix<float> values) {
  // A fixed number of partial sums, so that every vector width adds in the same order.
  constexpr int64_t kLanes = 16;
  for (int64_t row = 0; row < values.rows; ++row) {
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

}  // namespace

std::span<float> AsFloats(Dtype type, std::span<std::byte> stored, Buffer<float>& widened) {
  const size_t count = stored.size() / SizeOf(type);
  if (type == Dtype::kFloat32) return {reinterpret_cast<float*>(stored.data()), count};
  widened.clear();
  if (type == Dtype::kFloat16) {
    Widen(ValuesOf<c10::Half>(stored), widened.extend(count));
  } else {
    Widen(ValuesOf<c10::BFloat16>(stored), widened.extend(count));
  }
  return widened;
}

Matrix<float> FeatureReader::Read(std::span<std::byte> stored, std::span<const Vertex> vertices,
                                  const Dropout& dropout, Buffer<float>& widened) const {
  Matrix<float> all{AsFloats(column.type, stored, widened).data(), std::ssize(vertices),
                    column.width};
  if (!places.empty()) {
    Buffer<float> arranged;
    for (int64_t row = 0; row < all.rows; ++row) {
      std::ranges::transform(places, arranged.extend(places.size()), [&](int64_t place) {
        return place == FeatureMatch::kZero ? 0 : all[row][place];
      });
    }
    widened = std::move(arranged);
    all = {widened.data(), all.rows, std::ssize(places)};
  }
  // Few enough to stay in the cache through all steps.
  const int64_t rows_at_a_time = (8 << 10) / column.width + 1;
  for (int64_t first = 0; first < all.rows; first += rows_at_a_time) {
    const Matrix<float> part = all.Rows({first, std::min(all.rows, first + rows_at_a_time)});
    if (normalizes_rows) NormalizeRows(part);
    scaling.Apply({part.data, part[part.rows]});
    if (dropout.rate > 0) ApplyDropout(dropout, vertices.data() + first, part);
  }
  return all;
}

}  // namespace khop
