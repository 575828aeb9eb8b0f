#include "sampler/gather.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "sampler/copy_rows.h"
#include "sampler/destinations.h"

namespace khop {
namespace {

// About a core's share of the last cache.
constexpr size_t kMinStreamedBytes = 12 << 20;
// Rows are located so many at a time, and then copied.
constexpr size_t kRowsAtOnce = 2048;

absl::Status Gather(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                    size_t row_bytes, std::byte* out) {
  const auto write = rows.size() * row_bytes < kMinStreamedBytes ? CopyRows : StreamRows;
  std::array<const std::byte*, kRowsAtOnce> addresses;
  for (size_t done = 0; done < rows.size(); done += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, rows.size() - done);
    KHOP_RETURN_IF_ERROR(LocateRows(graph, ref, rows.subspan(done, count), addresses.data()));
    write({addresses.data(), count}, row_bytes, out + done * row_bytes);
  }
  return absl::OkStatus();
}

// For many rows of one number. A section is checked whole at its first row, which leaves a load and
// a store.
template <typename Word>
absl::Status Sweep(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                   std::byte* out) {
  const Table& table = graph.schema().tables[ref.table];
  RowCursor cursor(graph, ref.table);
  std::vector<const std::byte*> checked(graph.range().end);
  const std::byte* section = nullptr;
  for (const Row row : rows) {
    if (!cursor.Covers(row)) {
      if (!cursor.Seek(row)) return graph.NotHeld(ref.table, row);
      section = checked[cursor.chunk()];
      if (section == nullptr) [[unlikely]] {
        const Chunk& chunk = graph.chunk(cursor.chunk());
        section = checked[cursor.chunk()] = chunk.Section(ref.table, ref.column);
        if (!chunk.IsIntact(section, table.RowsIn(cursor.chunk()) * sizeof(Word))) {
          return chunk.Damage();
        }
      }
    }
    std::memcpy(out, section + cursor.Offset(row) * sizeof(Word), sizeof(Word));
    out += sizeof(Word);
  }
  return absl::OkStatus();
}

template <typename Word>
absl::Status GatherNumbers(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                           std::byte* out) {
  // At about a row for each few cache lines, the hardware prefetches well enough.
  constexpr int64_t kMaxSpacing = 32;
  const bool is_dense =
      std::ssize(rows) * kMaxSpacing >= graph.schema().tables[ref.table].RowsIn(graph.range());
  return is_dense ? Sweep<Word>(graph, ref, rows, out)
                  : Gather(graph, ref, rows, sizeof(Word), out);
}

}  // namespace

absl::StatusOr<size_t> RowBytes(const Schema& schema, ColumnRef ref) {
  if (ref.column == kDestinationOfEdge && RelationOfTable(schema, ref.table) != nullptr) {
    return sizeof(Vertex);
  }
  if (ref.table < 0 || ref.table >= schema.tables.size() || ref.column < 0 ||
      ref.column >= schema.tables[ref.table].columns.size()) {
    return Invalid("the graph has no column number ", ref.column, " in table number ", ref.table);
  }
  return schema.tables[ref.table].columns[ref.column].row_bytes();
}

absl::Status GatherRows(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                        std::byte* out) {
  KHOP_ASSIGN_OR_RETURN(const size_t row_bytes, RowBytes(graph.schema(), ref));
  if (ref.column == kDestinationOfEdge) {
    return FindDestinations(graph, *RelationOfTable(graph.schema(), ref.table), rows, out);
  }
  if (row_bytes == 4) return GatherNumbers<uint32_t>(graph, ref, rows, out);
  if (row_bytes == 8) return GatherNumbers<uint64_t>(graph, ref, rows, out);
  return Gather(graph, ref, rows, row_bytes, out);
}

absl::Status LocateRows(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                        const std::byte** out) {
  KHOP_ASSIGN_OR_RETURN(const size_t row_bytes, RowBytes(graph.schema(), ref));
  if (ref.column == kDestinationOfEdge) return Invalid("an edge's destination has no address");
  RowCursor cursor(graph, ref.table);
  const std::span<const std::byte* const> sections = graph.Sections(ref.table, ref.column);
  const Chunk* chunk = nullptr;
  const std::byte* section = nullptr;
  for (const Row row : rows) {
    if (!cursor.Covers(row)) {
      if (!cursor.Seek(row)) return graph.NotHeld(ref.table, row);
      chunk = &graph.chunk(cursor.chunk());
      section = sections[cursor.chunk() - graph.range().begin];
    }
    const std::byte* const values = section + cursor.Offset(row) * row_bytes;
    if (!chunk->IsIntact(values, row_bytes)) return chunk->Damage();
    *out++ = values;
  }
  return absl::OkStatus();
}

}  // namespace khop
