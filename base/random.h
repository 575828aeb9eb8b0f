#pragma once

#include <cstdint>

// Keyed randomness: every draw is a pure function of its key, in integer arithmetic that is exact
// on every CPU. Stored graphs and batches depend on these functions bit for bit.
namespace khop {

inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

// SplitMix64's output function (Steele, Lea and Flood, 2014): a bijection with full avalanche.
constexpr uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Derives a key from a key and any number of integers or enumerators, in order.
template <typename... Parts>
constexpr uint64_t Derive(uint64_t key, Parts... parts) {
  ((key = Mix(key + (static_cast<uint64_t>(parts) + 1) * kGoldenGamma)), ...);
  return key;
}

// Scales 64 random bits to [0, bound). The bias is below bound / 2^64.
constexpr uint64_t ScaleBelow(uint64_t bits, uint64_t bound) {
  return static_cast<uint64_t>((static_cast<unsigned __int128>(bits) * bound) >> 64);
}

// The draws Derive(key, 0), Derive(key, 1), ...
class RandomStream {
 public:
  explicit constexpr RandomStream(uint64_t key) : state_(key) {}

  constexpr uint64_t Next() { return Mix(state_ += kGoldenGamma); }
  constexpr uint64_t Below(uint64_t bound) { return ScaleBelow(Next(), bound); }
  // In [0, 1).
  constexpr double Unit() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

 private:
  uint64_t state_;
};

}  // namespace khop
