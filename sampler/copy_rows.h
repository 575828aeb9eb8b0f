#pragma once

#include <cstddef>
#include <span>

// Ways to write scattered rows one after another, each loading the rows to come meanwhile.
namespace khop {

using RowAddresses = std::span<const std::byte* const>;

// For a result that fits the cache, where its reader will find it.
void CopyRows(RowAddresses rows, size_t row_bytes, std::byte* out);

// For a result that does not. Whole lines go straight to memory, so they are not read first and
// leave the graph's hot parts in the cache.
void StreamRows(RowAddresses rows, size_t row_bytes, std::byte* out);

}  // namespace khop
