#include "sampler/gather.h"

#include <algorithm>
#include <array>

#include "sampler/row_writers.h"

namespace khop {
namespace {

constexpr size_t kMaxRowsAhead = 64;
// About a core's share of the last cache.
constexpr size_t kMinStreamedBytes = 4 << 20;

// Copies each row some way behind the one that it finds and prefetches, so that finding rows costs
// nothing beside the wait for memory. `RowSize` is `size_t`, or a constant that inlines the copy.
template <typename Writer, typename RowSize>
absl::Status Gather(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                    RowSize row_bytes, std::byte* out) {
  // A little more than a core keeps in flight. Within a longer row, the hardware prefetches.
  constexpr size_t kBytesAhead = 5 << 10;
  const size_t rows_ahead = std::min(kBytesAhead / row_bytes + 1, kMaxRowsAhead - 1);
  const size_t prefetched = std::min<size_t>(row_bytes, kBytesAhead);
  std::array<const std::byte*, kMaxRowsAhead> found;
  Writer writer(out);
  const auto copy = [&](size_t i) { writer.Write(found[i % kMaxRowsAhead], row_bytes); };
  RowCursor cursor(graph, ref.table);
  const Chunk* chunk = nullptr;
  const std::byte* section = nullptr;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!cursor.Covers(rows[i])) [[unlikely]] {
      if (!cursor.Seek(rows[i])) return graph.NotHeld(ref.table, rows[i]);
      chunk = &graph.chunk(cursor.chunk());
      section = chunk->Section(ref.table, ref.column);
    }
    const std::byte* const row = section + cursor.Offset(rows[i]) * row_bytes;
    if (!chunk->IsIntact(row, row_bytes)) return chunk->Damage();
    found[i % kMaxRowsAhead] = row;
    writer.Expect(row, prefetched);
    if (i >= rows_ahead) copy(i - rows_ahead);
  }
  for (size_t i = rows.size() - std::min(rows.size(), rows_ahead); i < rows.size(); ++i) copy(i);
  return absl::OkStatus();
}

template <size_t kBytes>
constexpr std::integral_constant<size_t, kBytes> kFixed;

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
  if (row_bytes == 4) return Gather<CachedWriter>(graph, ref, rows, kFixed<4>, out);
  if (row_bytes == 8) return Gather<CachedWriter>(graph, ref, rows, kFixed<8>, out);
  return rows.size() * row_bytes < kMinStreamedBytes
             ? Gather<CachedWriter>(graph, ref, rows, row_bytes, out)
             : Gather<StreamingWriter>(graph, ref, rows, row_bytes, out);
}

}  // namespace khop
