#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/container/flat_hash_set.h"

// Floyd's algorithm draws `fanout` distinct indices below a larger `size`: for each j of the last
// `fanout` indices it draws from [0, j], and takes j itself if that draw is taken already. The two
// forms here give the same indices.
namespace khop {

// Up to here, comparing a draw with all earlier ones is quicker than hashing it.
inline constexpr size_t kMaxLockstepFanout = 64;

// Draws for many vertices side by side, in vector lanes. Vertex v has `keys[v]` and `sizes[v]`, and
// its draw i goes to `indices[i * keys.size() + v]`.
void DrawInLockstep(std::span<const uint64_t> keys, const uint32_t* sizes, uint32_t fanout,
                    uint32_t* indices);

// Draws for one vertex, whatever its size and the fanout.
class LargeDraw {
 public:
  void Draw(uint64_t key, uint64_t size, std::span<uint64_t> indices);

 private:
  absl::flat_hash_set<uint64_t> taken_;
};

}  // namespace khop
