#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

// What one call of proto/shard.proto may ask for. A server refuses more with INVALID_ARGUMENT, and
// a client splits its work to fit. docs/limits.md lists these.
namespace khop {

// Ids, vertices or rows, over all tasks. More than twice what 1,024 seeds reach in three usual
// hops.
inline constexpr size_t kMaxCallRows = size_t{1} << 20;

// A usual call has a task for each relation, or for each table and hop.
inline constexpr size_t kMaxCallTasks = 1024;

// A usual task has up to five.
inline constexpr size_t kMaxTaskColumns = 64;

// A draw is held whole, at some 50 bytes an edge. All neighbours need no draw, and have no limit.
inline constexpr int64_t kMaxFanout = int64_t{1} << 20;

// Of a gather's replies together. Four of the widest rows, and little to repeat after a failure.
inline constexpr size_t kMaxCallBytes = size_t{256} << 20;

// Of a sample's replies together. Eight times a usual third hop, and half of `kMaxCallBytes` at
// most.
inline constexpr size_t kMaxCallEdges = size_t{1} << 23;

// That a reduction reads, where an empty group counts as a row. Its replies then fit
// `kMaxCallBytes`.
inline constexpr size_t kMaxCallValues = kMaxCallBytes / sizeof(double);

constexpr size_t MaxReducedRows(size_t width) {
  return std::min(kMaxCallRows, kMaxCallValues / width);
}

}  // namespace khop
