#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "graph/chunk.h"
#include "graph/schema.h"

namespace khop {

// One shard of a graph folder, mapped read-only. Threads may share it.
class StoredGraph {
 public:
  // Needs only the manifest and the shard's own chunks on the disk.
  static absl::StatusOr<std::shared_ptr<const StoredGraph>> Open(const Path& path,
                                                                 ShardSpec shard = {});

  const Schema& schema() const { return schema_; }
  const std::string& manifest() const { return manifest_; }
  ChunkRange range() const { return range_; }
  // `chunk` must lie in `range()`.
  const Chunk& chunk(int chunk) const { return chunks_[chunk - range_.begin]; }
  // Where a column lies in each chunk of `range()`, close together for rows in any order.
  std::span<const std::byte* const> Sections(int table, int column) const {
    return guides_[table].sections[column];
  }

  // Checks every block, rather than each at its first use.
  absl::Status Verify() const;

  // Call before each piece of work. Now and then it looks for files that were written to or cut
  // while mapped, whose blocks must then pass their checksums again.
  void WatchFiles() const;

  // The error for a row that is not in this shard.
  absl::Status NotHeld(int table, Row row) const;

 private:
  friend class RowCursor;

  // The way to a table's rows in this shard.
  struct Guide {
    // The chunk of every 2^shift-th row, which is a few for each chunk.
    std::vector<int> chunks;
    int shift = 0;
    // By column.
    std::vector<std::vector<const std::byte*>> sections;
  };

  Guide GuideTo(int table) const;

  std::string manifest_;
  Schema schema_;
  ChunkRange range_;
  std::vector<Chunk> chunks_;
  std::vector<Guide> guides_;
  // In nanoseconds of the steady clock.
  mutable std::atomic<int64_t> next_look_ = 0;
};

// Finds the chunks of a table's rows.
class RowCursor {
 public:
  RowCursor(const StoredGraph& graph, int table)
      : table_(&graph.schema().tables[table]),
        bounds_(table_->bounds.data()),
        guide_(graph.guides_[table].chunks.data()),
        shift_(graph.guides_[table].shift),
        first_held_(bounds_[graph.range().begin]),
        held_rows_(table_->RowsIn(graph.range())) {}

  bool Covers(Row row) const { return static_cast<uint64_t>(Offset(row)) < rows_; }
  // The row's place in the current chunk.
  int64_t Offset(Row row) const { return static_cast<int64_t>(Number(row) - first_row_); }
  int chunk() const { return chunk_; }

  // Moves to the row's chunk. False if the shard does not hold it.
  bool Seek(Row row) {
    const uint64_t held = Number(row) - first_held_;
    if (held >= held_rows_) return false;
    int chunk = guide_[held >> shift_];
    chunk += Number(row) >= bounds_[chunk + 1] ? 1 : 0;
    if (Number(row) >= bounds_[chunk + 1]) [[unlikely]] {
      chunk = table_->ChunkOf(row);
    }
    chunk_ = chunk;
    first_row_ = bounds_[chunk];
    rows_ = bounds_[chunk + 1] - first_row_;
    return true;
  }

 private:
  const Table* table_;
  const int64_t* bounds_;
  const int* guide_;
  int shift_;
  uint64_t first_held_;
  uint64_t held_rows_;
  int chunk_ = -1;
  uint64_t first_row_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace khop
