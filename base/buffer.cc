#include "base/buffer.h"

#include <sys/mman.h>

#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace khop {

void HeapMemory::Grow(size_t used, size_t needed) {
  // The slack is never touched until used, and spares the next, slightly larger batch a move.
  const size_t bytes = std::max(needed + needed / 8, 2 * used);
  const size_t alignment = bytes >= kHugePageBytes ? kHugePageBytes : kCacheLineBytes;
  const size_t capacity = (bytes + alignment - 1) / alignment * alignment;
  std::unique_ptr<void, Free> grown(std::aligned_alloc(alignment, capacity));
  if (grown == nullptr) throw std::bad_alloc();
  if (alignment == kHugePageBytes) madvise(grown.get(), capacity, MADV_HUGEPAGE);
  if (used > 0) std::memcpy(grown.get(), data(), used);
  data_ = std::move(grown);
  capacity_ = capacity;
  MoveFence(capacity, used);
}

void HeapMemory::MoveFence([[maybe_unused]] size_t from, [[maybe_unused]] size_t to) const {
#ifdef __SANITIZE_ADDRESS__
  const auto* const begin = static_cast<const std::byte*>(data());
  __sanitizer_annotate_contiguous_container(begin, begin + capacity_, begin + from, begin + to);
#endif
}

}  // namespace khop
