#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/random.h"

namespace khop {

// A keyed shuffle of [0, size) that is computed, not stored: a Feistel network over the next power
// of four, applied again until its result falls inside the range.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t key)
      : size_(size), half_bits_(std::max(kMinHalfBits, (std::bit_width(size) + 1) / 2)) {
    RandomStream random(key);
    for (uint64_t& round_key : round_keys_) round_key = random.Next();
  }

  uint64_t operator()(uint64_t index) const {
    const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
    do {
      uint64_t left = index >> half_bits_;
      uint64_t right = index & mask;
      for (const uint64_t round_key : round_keys_) {
        left ^= Derive(round_key, right) & mask;
        std::swap(left, right);
      }
      index = left << half_bits_ | right;
    } while (index >= size_);
    return index;
  }

 private:
  // Narrower halves, or fewer rounds, favour some orders of a handful of elements.
  static constexpr int kMinHalfBits = 3;
  static constexpr int kRounds = 8;

  uint64_t size_;
  int half_bits_;
  std::array<uint64_t, kRounds> round_keys_{};
};

}  // namespace khop
