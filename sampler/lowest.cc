#include "sampler/lowest.h"

#include <emmintrin.h>
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "base/cpu.h"

namespace khop {
namespace {

constexpr size_t kLanes = LowestScores::kLanes;
// Up to here, comparing all pairs is quicker than sorting.
constexpr size_t kMaxRanked = 64;

// GCC compares wider vectors than the CPU's one lane at a time.
constexpr size_t kWidth = 8;
using Vector [[gnu::vector_size(kWidth * sizeof(int32_t))]] = int32_t;
using Row = std::array<Vector, kLanes / kWidth>;

// Deals the scores out to lanes. So many of the lanes' minima are at most the result.
KHOP_PER_CPU int32_t BoundOf(std::span<const int32_t> scores, int32_t wanted) {
  Row minima;
  std::memcpy(&minima, scores.data(), sizeof(minima));
  for (size_t at = kLanes; at < scores.size(); at += kLanes) {
    for (size_t i = 0; i < minima.size(); ++i) {
      Vector next;
      std::memcpy(&next, &scores[at + i * kWidth], sizeof(next));
      minima[i] = next < minima[i] ? next : minima[i];
    }
  }
  Row lower{};
  for (const int32_t other : std::bit_cast<std::array<int32_t, kLanes>>(minima)) {
    for (size_t i = 0; i < minima.size(); ++i) lower[i] -= other < minima[i];
  }
  const Vector least = Vector{} + std::numeric_limits<int32_t>::min();
  Vector bounds = least;
  for (size_t i = 0; i < minima.size(); ++i) {
    const Vector taken = lower[i] < wanted ? minima[i] : least;
    bounds = taken > bounds ? taken : bounds;
  }
  int32_t bound = bounds[0];
  for (size_t i = 1; i < kWidth; ++i) bound = std::max(bound, +bounds[i]);
  return bound;
}

// Of the first `size` scores. It reads up to two rows of lanes beyond them.
KHOP_PER_CPU int64_t* KeepUpTo(int32_t bound, const int32_t* scores, size_t size, size_t first,
                               int64_t* kept) {
  for (size_t at = 0; at < size; at += 2 * kLanes) {
    uint64_t high = 0;
    for (size_t i = 0; i < 2 * kLanes; i += 16) {
      const auto* const four = reinterpret_cast<const __m128i*>(scores + at + i);
      const auto above = [&](int j) {
        return _mm_cmpgt_epi32(_mm_loadu_si128(four + j), _mm_set1_epi32(bound));
      };
      const __m128i bytes =
          _mm_packs_epi16(_mm_packs_epi32(above(0), above(1)), _mm_packs_epi32(above(2), above(3)));
      high |= static_cast<uint64_t>(_mm_movemask_epi8(bytes)) << i;
    }
    uint64_t low = ~high & ~uint64_t{0} >> (64 - std::min<size_t>(64, size - at));
    for (; low != 0; low &= low - 1) {
      const size_t place = at + std::countr_zero(low);
      *kept++ = int64_t{scores[place]} << 32 | static_cast<int64_t>(first + place);
    }
  }
  return kept;
}

KHOP_PER_CPU void Rank(std::span<const int64_t> candidates, uint32_t* places) {
  using Keys [[gnu::vector_size(4 * sizeof(int64_t))]] = int64_t;
  constexpr size_t kAtOnce = 16;
  for (size_t at = 0; at < candidates.size(); at += kAtOnce) {
    std::array<Keys, kAtOnce / 4> own;
    std::array<Keys, kAtOnce / 4> lower{};
    std::memcpy(&own, candidates.data() + at, sizeof(own));
    for (const int64_t other : candidates) {
      for (size_t i = 0; i < own.size(); ++i) lower[i] -= other < own[i];
    }
    const auto ranks = std::bit_cast<std::array<int64_t, kAtOnce>>(lower);
    for (size_t i = 0; i < std::min(kAtOnce, candidates.size() - at); ++i) {
      places[ranks[i]] = static_cast<uint32_t>(candidates[at + i]);
    }
  }
}

}  // namespace

void LowestScores::Reset() {
  added_ = 0;
  bound_ = std::numeric_limits<int32_t>::max();
  candidates_.clear();
}

void LowestScores::Add(size_t size) {
  if (candidates_.size() >= 2 * std::max(wanted_, kLanes)) Trim();
  if (wanted_ <= kLanes && (added_ == 0 || size >= kMaxBlock / 2)) {
    std::fill_n(block_.begin() + size, kLanes, std::numeric_limits<int32_t>::max());
    const size_t padded = (size + kLanes - 1) / kLanes * kLanes;
    bound_ = std::min(bound_, BoundOf({block_.data(), padded}, static_cast<int32_t>(wanted_)));
  }
  const int64_t* const end =
      KeepUpTo(bound_, block_.data(), size, added_, candidates_.extend(size));
  candidates_.resize(end - candidates_.data());
  added_ += size;
}

void LowestScores::Trim() {
  hwy::VQSelect(candidates_.data(), candidates_.size(), wanted_ - 1, hwy::SortAscending());
  candidates_.resize(wanted_);
  bound_ = static_cast<int32_t>(candidates_.back() >> 32);
}

std::span<const uint32_t> LowestScores::Finish() {
  if (candidates_.size() > std::max(kMaxRanked, wanted_)) Trim();
  const size_t count = candidates_.size();
  places_.resize(count);
  if (count <= kMaxRanked) {
    // `Rank` reads whole vectors.
    candidates_.extend(kLanes);
    Rank({candidates_.data(), count}, places_.data());
  } else {
    hwy::VQSort(candidates_.data(), count, hwy::SortAscending());
    std::ranges::copy(candidates_, places_.begin());
  }
  return std::span(places_).first(std::min(wanted_, count));
}

}  // namespace khop
