#include "sampler/lowest.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/cpu.h"

namespace khop {
namespace {

constexpr size_t kLanes = 32;
// Up to here, comparing all pairs is quicker than sorting.
constexpr size_t kMaxRanked = 48;

// Deals the scores out to lanes. So many of the lanes' minima are at most the result.
KHOP_PER_CPU uint32_t BoundOf(std::span<const uint32_t> scores, size_t wanted) {
  std::array<uint32_t, kLanes> minima;
  std::copy_n(scores.begin(), kLanes, minima.begin());
  for (size_t at = kLanes; at + kLanes <= scores.size(); at += kLanes) {
    for (size_t i = 0; i < kLanes; ++i) minima[i] = std::min(minima[i], scores[at + i]);
  }
  std::array<uint32_t, kLanes> lower{};
  for (const uint32_t other : minima) {
    for (size_t i = 0; i < kLanes; ++i) lower[i] += other < minima[i] ? 1 : 0;
  }
  uint32_t bound = 0;
  const auto count = static_cast<uint32_t>(wanted);
  for (size_t i = 0; i < kLanes; ++i) {
    bound = std::max(bound, minima[i] & -static_cast<uint32_t>(lower[i] < count));
  }
  return bound;
}

KHOP_PER_CPU uint64_t* KeepUpTo(uint32_t bound, std::span<const uint32_t> scores, size_t first,
                                uint64_t* kept) {
  size_t at = 0;
  for (; at + kLanes <= scores.size(); at += kLanes) {
    uint32_t low = 0;
    for (uint32_t i = 0; i < kLanes; ++i)
      low |= static_cast<uint32_t>(scores[at + i] <= bound) << i;
    for (; low != 0; low &= low - 1) {
      const size_t place = at + std::countr_zero(low);
      *kept++ = uint64_t{scores[place]} << 32 | (first + place);
    }
  }
  for (; at < scores.size(); ++at) {
    *kept = uint64_t{scores[at]} << 32 | (first + at);
    kept += scores[at] <= bound ? 1 : 0;
  }
  return kept;
}

KHOP_PER_CPU void Rank(std::span<const uint64_t> candidates, uint32_t* places) {
  constexpr size_t kAtOnce = 8;
  std::array<uint64_t, kMaxRanked> padded{};
  std::ranges::copy(candidates, padded.begin());
  std::array<uint64_t, kMaxRanked> ranks;
  for (size_t at = 0; at < candidates.size(); at += kAtOnce) {
    using Lanes [[gnu::vector_size(kAtOnce * sizeof(uint64_t))]] = uint64_t;
    Lanes own;
    Lanes lower{};
    std::memcpy(&own, &padded[at], sizeof(own));
    for (const uint64_t other : candidates) lower -= reinterpret_cast<Lanes>(other < own);
    std::memcpy(&ranks[at], &lower, sizeof(lower));
  }
  for (size_t i = 0; i < candidates.size(); ++i)
    places[ranks[i]] = static_cast<uint32_t>(padded[i]);
}

}  // namespace

void LowestScores::Reset() {
  added_ = 0;
  bound_ = std::numeric_limits<uint32_t>::max();
  candidates_.clear();
}

void LowestScores::Add(std::span<const uint32_t> block) {
  if (candidates_.size() >= 2 * wanted_) Trim();
  if (added_ == 0 && wanted_ <= kLanes && block.size() >= kLanes) bound_ = BoundOf(block, wanted_);
  uint64_t* const end = KeepUpTo(bound_, block, added_, candidates_.extend(block.size()));
  candidates_.resize(end - candidates_.data());
  added_ += block.size();
}

void LowestScores::Trim() {
  hwy::VQSelect(candidates_.data(), candidates_.size(), wanted_ - 1, hwy::SortAscending());
  candidates_.resize(wanted_);
  bound_ = static_cast<uint32_t>(candidates_.back() >> 32);
}

std::span<const uint32_t> LowestScores::Finish() {
  if (candidates_.size() > std::max(kMaxRanked, wanted_)) Trim();
  places_.resize(candidates_.size());
  if (candidates_.size() <= kMaxRanked) {
    Rank(candidates_, places_.data());
  } else {
    hwy::VQSort(candidates_.data(), candidates_.size(), hwy::SortAscending());
    std::ranges::copy(candidates_, places_.begin());
  }
  return std::span(places_).first(std::min(wanted_, places_.size()));
}

}  // namespace khop
