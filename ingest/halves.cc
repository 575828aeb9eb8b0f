#include "ingest/halves.h"

#include <hwy/base.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/cpu.h"

namespace khop {

absl::Status CheckFeaturesFit(const Matrix& features, Dtype type,
                              absl::FunctionRef<std::string(size_t)> describe) {
  if (type == Dtype::kFloat32) return absl::OkStatus();
  // Halfway from the type's largest value to the next power of two.
  const float limit = type == Dtype::kFloat16 ? 0x1.ffep15F : 0x1.ffp127F;
  const auto found = std::ranges::find_if(
      features.values, [limit](float value) { return std::abs(value) >= limit; });
  if (found == features.values.end()) return absl::OkStatus();
  const int64_t index = found - features.values.begin();
  return Invalid("feature ", index % features.width, " (from 0) of ",
                 describe(index / features.width), " is ", *found, ", too large for ", NameOf(type),
                 "; scale it or choose another --feature-type");
}

KHOP_PER_CPU void RoundToHalves(std::span<const float> values, Dtype type, uint16_t* out) {
  if (type == Dtype::kFloat16) {
    for (const float value : values) *out++ = std::bit_cast<uint16_t>(hwy::F16FromF32(value));
  } else {
    for (const float value : values) *out++ = std::bit_cast<uint16_t>(hwy::BF16FromF32(value));
  }
}

}  // namespace khop
