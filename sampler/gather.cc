#include "sampler/gather.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace khop {
namespace {

constexpr size_t kCacheLine = 64;

using Addresses = std::span<const std::byte* const>;

template <size_t kRowBytes>
void CopyScalars(Addresses rows, std::byte* out) {
  for (size_t i = 0; i < rows.size(); ++i) std::memcpy(out + i * kRowBytes, rows[i], kRowBytes);
}

void CopyRows(Addresses rows, size_t row_bytes, std::byte* out) {
  // About as many lines as a core keeps in flight. Within a longer row, the hardware prefetches.
  constexpr size_t kBytesAhead = 4096;
  const size_t rows_ahead = kBytesAhead / std::max(row_bytes, kCacheLine) + 1;
  const size_t prefetched = std::min(row_bytes, kBytesAhead);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + rows_ahead < rows.size()) {
      const std::byte* const ahead = rows[i + rows_ahead];
      for (size_t at = 0; at < prefetched; at += kCacheLine) __builtin_prefetch(ahead + at, 0, 2);
      __builtin_prefetch(ahead + prefetched - 1, 0, 2);
    }
    std::memcpy(out + i * row_bytes, rows[i], row_bytes);
  }
}

}  // namespace

absl::StatusOr<size_t> RowBytes(const Schema& schema, ColumnRef ref) {
  if (ref.table < 0 || ref.table >= schema.tables.size() || ref.column < 0 ||
      ref.column >= schema.tables[ref.table].columns.size()) {
    return Invalid("the graph has no column number ", ref.column, " in table number ", ref.table);
  }
  return schema.tables[ref.table].columns[ref.column].row_bytes();
}

absl::Status GatherRows(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                        std::byte* out) {
  KHOP_ASSIGN_OR_RETURN(const size_t row_bytes, RowBytes(graph.schema(), ref));
  RowCursor cursor(graph, ref.table);
  const Chunk* chunk = nullptr;
  const std::byte* section = nullptr;
  std::array<const std::byte*, 1024> addresses;
  while (!rows.empty()) {
    const size_t count = std::min(rows.size(), addresses.size());
    for (size_t i = 0; i < count; ++i) {
      if (!cursor.Covers(rows[i])) [[unlikely]] {
        if (!cursor.Seek(rows[i])) return graph.NotHeld(ref.table, rows[i]);
        chunk = &graph.chunk(cursor.chunk());
        section = chunk->Section(ref.table, ref.column);
      }
      addresses[i] = section + cursor.Offset(rows[i]) * row_bytes;
      if (!chunk->IsIntact(addresses[i], row_bytes)) return chunk->Damage();
    }
    const Addresses tile(addresses.data(), count);
    if (row_bytes == 4) {
      CopyScalars<4>(tile, out);
    } else if (row_bytes == 8) {
      CopyScalars<8>(tile, out);
    } else {
      CopyRows(tile, row_bytes, out);
    }
    out += count * row_bytes;
    rows = rows.subspan(count);
  }
  return absl::OkStatus();
}

}  // namespace khop
