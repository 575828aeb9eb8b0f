#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace khop {

// Finds the places of the lowest scores in a list that comes a block at a time. Among equal scores
// the earlier place wins. Its memory does not grow with the list.
class LowestScores {
 public:
  static constexpr size_t kLanes = 32;
  static constexpr size_t kMaxBlock = 4096;
  static constexpr size_t kMaxPlaces = size_t{1} << 32;

  // `wanted` is at least 1.
  explicit LowestScores(size_t wanted) : wanted_(wanted) {}

  // Starts a list.
  void Reset();
  // Where the caller puts up to `kMaxBlock` scores, before it adds them.
  int32_t* block() { return block_.data(); }
  void Add(size_t size);
  // The places, from the lowest score up.
  std::span<const uint32_t> Finish();

 private:
  void Trim();

  size_t wanted_;
  size_t added_ = 0;
  // No higher score is among the wanted.
  int32_t bound_ = 0;
  // Each is a score above its place.
  Buffer<int64_t> candidates_;
  Buffer<uint32_t> places_;
  alignas(kCacheLineBytes) std::array<int32_t, kMaxBlock + 2 * kLanes> block_;
};

}  // namespace khop
