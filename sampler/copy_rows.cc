#include "sampler/copy_rows.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/cpu.h"

// Highway compiles the middle of this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sampler/copy_rows.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace khop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE void StreamLine(const std::byte* from, std::byte* to) {
  constexpr hn::ScalableTag<uint8_t> kBytes;
  for (size_t at = 0; at < kCacheLineBytes; at += hn::Lanes(kBytes)) {
    hn::Stream(hn::LoadU(kBytes, reinterpret_cast<const uint8_t*>(from + at)), kBytes,
               reinterpret_cast<uint8_t*>(to + at));
  }
}

// Writes the lines that begin in each row but the last. A line is prefetched for each one written,
// which keeps reads and writes overlapping.
template <Reuse kReuse>
void StreamLinesWith(RowAddresses rows, size_t row_bytes, size_t lead, std::byte* out) {
  const auto expect = [](const std::byte* line) {
    __builtin_prefetch(line, 0, static_cast<int>(kReuse));
  };
  for (size_t i = 1; i < std::min(lead, rows.size()); ++i) Prefetch<kReuse>(rows[i], row_bytes);
  std::array<std::byte, 2 * kCacheLineBytes> seam;
  for (size_t i = 0; i + 1 < rows.size(); ++i, out += row_bytes) {
    const std::byte* const row = rows[i];
    const std::byte* const coming = rows[std::min(i + lead, rows.size() - 1)];
    // Rows seldom end with a line. Joined this early, the line that two share is ready in time.
    std::memcpy(seam.data(), row + row_bytes - kCacheLineBytes, kCacheLineBytes);
    std::memcpy(seam.data() + kCacheLineBytes, rows[i + 1], kCacheLineBytes);
    expect(coming);
    size_t at = -reinterpret_cast<uintptr_t>(out) % kCacheLineBytes;
    for (; at + kCacheLineBytes <= row_bytes; at += kCacheLineBytes) {
      expect(coming + at + kCacheLineBytes - 1);
      StreamLine(row + at, out + at);
    }
    expect(coming + row_bytes - 1);
    if (at < row_bytes) StreamLine(seam.data() + kCacheLineBytes - (row_bytes - at), out + at);
  }
}

void StreamLines(RowAddresses rows, size_t row_bytes, size_t lead, Reuse reuse, std::byte* out) {
  reuse == Reuse::kNone ? StreamLinesWith<Reuse::kNone>(rows, row_bytes, lead, out)
                        : StreamLinesWith<Reuse::kLikely>(rows, row_bytes, lead, out);
  hwy::FlushStream();
}

}  // namespace khop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace khop {
namespace {

// Further into a row, the hardware prefetches.
constexpr size_t kLongRowBytes = 4096;

// How many rows ahead to load: a little more than a core keeps in flight.
size_t LeadFor(size_t row_bytes) {
  constexpr size_t kBytesAhead = 5 << 10;
  return std::min<size_t>(kBytesAhead / row_bytes + 1, 63);
}

// `Size` is a type of its own for a number, whose copy is then one instruction.
template <typename Size>
void Copy(RowAddresses rows, Size row_bytes, std::byte* out) {
  const size_t lead = std::min(LeadFor(row_bytes), rows.size());
  const auto expect = [&](size_t i) {
    row_bytes <= sizeof(uint64_t) ? __builtin_prefetch(rows[i])
                                  : Prefetch(rows[i], std::min<size_t>(row_bytes, kLongRowBytes));
  };
  for (size_t i = 0; i < lead; ++i) expect(i);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + lead < rows.size()) expect(i + lead);
    std::memcpy(out + i * row_bytes, rows[i], row_bytes);
  }
}

}  // namespace

HWY_EXPORT(StreamLines);

void CopyRows(RowAddresses rows, size_t row_bytes, std::byte* out) {
  if (row_bytes == 4) return Copy(rows, std::integral_constant<size_t, 4>(), out);
  if (row_bytes == 8) return Copy(rows, std::integral_constant<size_t, 8>(), out);
  Copy(rows, row_bytes, out);
}

void StreamRows(RowAddresses rows, size_t row_bytes, std::byte* out) {
  if (row_bytes < kCacheLineBytes || rows.empty()) return CopyRows(rows, row_bytes, out);
  // Worth up to a tenth on Zen 5. Intel's cores can drop such a line before its use.
  const bool spares_cache = __builtin_cpu_is("amd") && row_bytes <= kLongRowBytes;
  std::memcpy(out, rows.front(), kCacheLineBytes);
  HWY_DYNAMIC_DISPATCH(StreamLines)(rows, row_bytes, LeadFor(row_bytes),
                                    spares_cache ? Reuse::kNone : Reuse::kLikely, out);
  std::memcpy(out + (rows.size() - 1) * row_bytes, rows.back(), row_bytes);
}

}  // namespace khop
#endif
