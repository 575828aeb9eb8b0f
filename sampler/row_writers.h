#pragma once

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "base/cpu.h"

// Ways to write gathered rows one after another. `Expect` starts to load a coming row.
namespace khop {

// For rows of one number, whose copy is one instruction.
template <size_t kBytes>
class ScalarWriter {
 public:
  explicit ScalarWriter(std::byte* out) : out_(out) {}

  static void Expect(const std::byte* row, size_t /*size*/) { __builtin_prefetch(row); }
  void Write(const std::byte* row, size_t /*size*/) {
    std::memcpy(std::exchange(out_, out_ + kBytes), row, kBytes);
  }

 private:
  std::byte* out_;
};

// For a result that fits the cache, where its reader will find it.
class CachedWriter {
 public:
  explicit CachedWriter(std::byte* out) : out_(out) {}

  // Further into a long row, the hardware prefetches.
  static void Expect(const std::byte* row, size_t size) {
    Prefetch(row, std::min<size_t>(size, 4096));
  }
  void Write(const std::byte* row, size_t size) {
    std::memcpy(out_, row, size);
    out_ += size;
  }

 private:
  std::byte* out_;
};

// For a result that does not. Whole lines go straight to memory, so they are not read first and
// leave the graph's hot parts in the cache. The last bytes arrive when the writer is destroyed.
class StreamingWriter {
 public:
  explicit StreamingWriter(std::byte* out)
      : skipped_(reinterpret_cast<uintptr_t>(out) % kCacheLineBytes),
        held_(skipped_),
        line_(out - skipped_) {}
  StreamingWriter(const StreamingWriter&) = delete;
  StreamingWriter& operator=(const StreamingWriter&) = delete;
  ~StreamingWriter() {
    std::memcpy(line_ + skipped_, stage_.data() + skipped_, held_ - skipped_);
    hwy::FlushStream();
  }

  void Expect(const std::byte* row, size_t size) const {
    spare_cache_ ? Prefetch<Reuse::kNone>(row, size) : Prefetch(row, size);
  }

  void Write(const std::byte* row, size_t size) {
    // Rows seldom end with a line, so each line that two of them share is joined in `stage_`.
    const size_t head = std::min(size, kCacheLineBytes - held_);
    std::memcpy(stage_.data() + held_, row, head);
    held_ += head;
    if (held_ < kCacheLineBytes) return;
    if (skipped_ == 0) [[likely]] {
      StreamLine(stage_.data());
    } else {
      std::memcpy(line_ + skipped_, stage_.data() + skipped_, kCacheLineBytes - skipped_);
      line_ += kCacheLineBytes;
      skipped_ = 0;
    }
    for (row += head, size -= head; size >= kCacheLineBytes; size -= kCacheLineBytes) {
      StreamLine(std::exchange(row, row + kCacheLineBytes));
    }
    std::memcpy(stage_.data(), row, held_ = size);
  }

 private:
  void StreamLine(const std::byte* from) {
    namespace hn = hwy::HWY_NAMESPACE;
    constexpr hn::Full128<uint8_t> kBytes;
    for (size_t at = 0; at < kCacheLineBytes; at += hn::Lanes(kBytes)) {
      hn::Stream(hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(from + at)), kBytes,
                 reinterpret_cast<uint8_t*>(line_ + at));
    }
    line_ += kCacheLineBytes;
  }

  // Worth up to a tenth on Zen 5. Intel's cores can drop such a line before its use.
  const bool spare_cache_ = __builtin_cpu_is("amd");
  // The bytes of the current line that belong to what lies before the result.
  size_t skipped_;
  size_t held_;
  std::byte* line_;
  alignas(kCacheLineBytes) std::array<std::byte, kCacheLineBytes> stage_;
};

}  // namespace khop
