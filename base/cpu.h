#pragma once

#include <cstddef>
#include <cstdint>

// Compiles a function once per instruction set; the loader picks the widest that the CPU has.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define KHOP_PER_CPU [[gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#else
#define KHOP_PER_CPU
#endif

namespace khop {

inline constexpr size_t kCacheLineBytes = 64;
inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Whether prefetched lines are worth keeping in the outer caches. The values are the builtin's.
enum class Reuse : uint8_t { kNone = 0, kLikely = 3 };

// Starts to load the cache lines of `size` bytes.
template <Reuse kReuse = Reuse::kLikely>
[[gnu::always_inline]] inline void Prefetch(const void* begin, size_t size) {
  const auto* const bytes = static_cast<const std::byte*>(begin);
  for (size_t at = 0; at < size; at += kCacheLineBytes) {
    __builtin_prefetch(bytes + at, 0, static_cast<int>(kReuse));
  }
  __builtin_prefetch(bytes + size - 1, 0, static_cast<int>(kReuse));
}

}  // namespace khop
