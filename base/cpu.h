#pragma once

#include <cstddef>

// Compiles a function once per instruction set; the loader picks the widest that the CPU has.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define KHOP_PER_CPU [[gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#else
#define KHOP_PER_CPU
#endif

namespace khop {

inline constexpr size_t kCacheLineBytes = 64;
inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Starts to load the cache lines of `size` bytes.
[[gnu::always_inline]] inline void Prefetch(const void* begin, size_t size) {
  const auto* const bytes = static_cast<const std::byte*>(begin);
  for (size_t at = 0; at < size; at += kCacheLineBytes) __builtin_prefetch(bytes + at);
  __builtin_prefetch(bytes + size - 1);
}

// The cores that this process may run on.
int AvailableCores();

}  // namespace khop
