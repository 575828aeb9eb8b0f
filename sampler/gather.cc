#include "sampler/gather.h"

#include <algorithm>
#include <array>

#include "sampler/row_writers.h"

namespace khop {
namespace {

// About a core's share of the last cache.
constexpr size_t kMinStreamedBytes = 12 << 20;
constexpr size_t kPieceBytes = 512;

// Writes each piece some way behind the one that it prefetches.
template <typename Writer>
class Pipeline {
 public:
  Pipeline(std::byte* out, size_t piece_bytes)
      : writer_(out), lag_(std::min(kBytesAhead / piece_bytes + 1, kSlots - 1)) {}

  void Push(const std::byte* piece, size_t size) {
    writer_.Expect(piece, size);
    slots_[pushed_ % kSlots] = {piece, size};
    if (pushed_ >= lag_) Write(pushed_ - lag_);
    ++pushed_;
  }

  void Drain() {
    for (size_t i = pushed_ - std::min(pushed_, lag_); i < pushed_; ++i) Write(i);
  }

 private:
  // A little more than a core keeps in flight.
  static constexpr size_t kBytesAhead = 5 << 10;
  static constexpr size_t kSlots = 64;

  void Write(size_t i) { writer_.Write(slots_[i % kSlots].data(), slots_[i % kSlots].size()); }

  Writer writer_;
  size_t lag_;
  size_t pushed_ = 0;
  std::array<std::span<const std::byte>, kSlots> slots_;
};

template <typename Visit>
[[gnu::always_inline]] inline absl::Status VisitRows(const StoredGraph& graph, ColumnRef ref,
                                                     std::span<const Row> rows, size_t row_bytes,
                                                     const Visit& visit) {
  RowCursor cursor(graph, ref.table);
  const Chunk* chunk = nullptr;
  const std::byte* section = nullptr;
  for (const Row row : rows) {
    if (!cursor.Covers(row)) [[unlikely]] {
      if (!cursor.Seek(row)) return graph.NotHeld(ref.table, row);
      chunk = &graph.chunk(cursor.chunk());
      section = chunk->Section(ref.table, ref.column);
    }
    const std::byte* const values = section + cursor.Offset(row) * row_bytes;
    if (!chunk->IsIntact(values, row_bytes)) return chunk->Damage();
    visit(values);
  }
  return absl::OkStatus();
}

template <typename Writer>
absl::Status Gather(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                    size_t row_bytes, std::byte* out) {
  // A long row streams in pieces, so that reads and writes keep overlapping.
  const bool splits = std::is_same_v<Writer, StreamingWriter> && row_bytes > 2 * kPieceBytes;
  const size_t piece_bytes = splits ? kPieceBytes : row_bytes;
  Pipeline<Writer> pipeline(out, piece_bytes);
  KHOP_RETURN_IF_ERROR(VisitRows(graph, ref, rows, row_bytes, [&](const std::byte* values) {
    for (size_t at = 0; at < row_bytes; at += piece_bytes) {
      pipeline.Push(values + at, std::min(piece_bytes, row_bytes - at));
    }
  }));
  pipeline.Drain();
  return absl::OkStatus();
}

// For many rows of one number. A section is checked whole for each run of its rows, which leaves a
// load and a store.
template <typename Word>
absl::Status Sweep(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                   std::byte* out) {
  const Table& table = graph.schema().tables[ref.table];
  RowCursor cursor(graph, ref.table);
  for (size_t i = 0; i < rows.size();) {
    if (!cursor.Seek(rows[i])) return graph.NotHeld(ref.table, rows[i]);
    const Chunk& chunk = graph.chunk(cursor.chunk());
    const std::byte* const section = chunk.Section(ref.table, ref.column);
    if (!chunk.IsIntact(section, table.RowsIn(cursor.chunk()) * sizeof(Word)))
      return chunk.Damage();
    // A copy, which the stores cannot alias.
    for (const RowCursor here = cursor; i < rows.size() && here.Covers(rows[i]); ++i) {
      std::memcpy(out + i * sizeof(Word), section + here.Offset(rows[i]) * sizeof(Word),
                  sizeof(Word));
    }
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
                  : Gather<ScalarWriter<sizeof(Word)>>(graph, ref, rows, sizeof(Word), out);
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
  if (row_bytes == 4) return GatherNumbers<uint32_t>(graph, ref, rows, out);
  if (row_bytes == 8) return GatherNumbers<uint64_t>(graph, ref, rows, out);
  return rows.size() * row_bytes < kMinStreamedBytes
             ? Gather<CachedWriter>(graph, ref, rows, row_bytes, out)
             : Gather<StreamingWriter>(graph, ref, rows, row_bytes, out);
}

absl::Status LocateRows(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                        const std::byte** out) {
  KHOP_ASSIGN_OR_RETURN(const size_t row_bytes, RowBytes(graph.schema(), ref));
  return VisitRows(graph, ref, rows, row_bytes, [&](const std::byte* values) { *out++ = values; });
}

}  // namespace khop
