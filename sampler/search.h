#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace khop {

// A binary search for the first of `size` ascending values that exceeds `limit`.
template <typename T>
struct Search {
  // Moves to that value, or to the end. It must be readable even if `size` is 0.
  const T* at;
  size_t size;
  T limit;
};

// Takes one step of many searches in turn, without a branch, so that their cache misses overlap.
template <typename T>
void SearchTogether(std::span<Search<T>> all) {
  constexpr size_t kAtOnce = 64;
  for (size_t done = 0; done < all.size(); done += kAtOnce) {
    const std::span<Search<T>> searches = all.subspan(done, std::min(kAtOnce, all.size() - done));
    size_t longest = 0;
    for (const Search<T>& search : searches) {
      longest = std::max(longest, search.size);
      __builtin_prefetch(search.at + search.size / 2);
    }
    for (; longest > 1; longest -= longest / 2) {
      for (auto& [at, size, limit] : searches) {
        const size_t half = size / 2;
        at += half & -static_cast<size_t>(at[half] <= limit);
        size -= half;
        __builtin_prefetch(at + size / 2);
      }
    }
    for (auto& [at, size, limit] : searches) at += size & static_cast<size_t>(*at <= limit);
  }
}

}  // namespace khop
