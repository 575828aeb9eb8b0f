#include "sampler/floyd.h"

#include "base/cpu.h"
#include "base/random.h"

namespace khop {
namespace {

// `ScaleBelow` from 32-bit products, which every vector unit has.
inline uint32_t ScaleBelow32(uint64_t bits, uint32_t bound) {
  const uint64_t low = uint64_t{static_cast<uint32_t>(bits)} * bound;
  const uint64_t high = (bits >> 32) * bound;
  return (high + (low >> 32)) >> 32;
}

}  // namespace

KHOP_PER_CPU void DrawInLockstep(std::span<const uint64_t> keys, const uint32_t* sizes,
                                 uint32_t fanout, uint32_t* indices) {
  const size_t count = keys.size();
  for (uint32_t i = 0; i < fanout; ++i) {
    uint32_t* __restrict const drawn = indices + i * count;
    for (size_t v = 0; v < count; ++v) {
      drawn[v] = ScaleBelow32(Derive(keys[v], i), sizes[v] - fanout + i + 1);
    }
    // j exceeds every earlier index, so once a draw has become j it matches no other.
    for (const uint32_t* earlier = indices; earlier < drawn; earlier += count) {
      for (size_t v = 0; v < count; ++v) {
        const uint32_t j = sizes[v] - fanout + i;
        drawn[v] = drawn[v] == earlier[v] ? j : drawn[v];
      }
    }
  }
}

void LargeDraw::Draw(uint64_t key, uint64_t size, std::span<uint64_t> indices) {
  taken_.erase(taken_.begin(), taken_.end());
  taken_.reserve(indices.size());
  for (size_t i = 0, j = size - indices.size(); j < size; ++i, ++j) {
    indices[i] = ScaleBelow(Derive(key, i), j + 1);
    if (!taken_.insert(indices[i]).second) taken_.insert(indices[i] = j);
  }
}

}  // namespace khop
