#pragma once

#include <atomic>
#include <memory>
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

  // Checks every block, rather than each at its first use.
  absl::Status Verify() const;

  // Call before each piece of work. Now and then it looks for files that were written to or cut
  // while mapped, whose blocks must then pass their checksums again.
  void WatchFiles() const;

  // The error for a row that is not in this shard.
  absl::Status NotHeld(int table, Row row) const;

 private:
  std::string manifest_;
  Schema schema_;
  ChunkRange range_;
  std::vector<Chunk> chunks_;
  // In nanoseconds of the steady clock.
  mutable std::atomic<int64_t> next_look_ = 0;
};

// Finds the chunks of a table's rows. It is quickest for rows that ascend.
class RowCursor {
 public:
  RowCursor(const StoredGraph& graph, int table)
      : table_(graph.schema().tables[table]), held_(graph.range()) {}

  bool Covers(Row row) const { return static_cast<uint64_t>(Offset(row)) < rows_; }
  // The row's place in the current chunk.
  int64_t Offset(Row row) const { return static_cast<int64_t>(Number(row) - first_row_); }
  int chunk() const { return chunk_; }

  // Moves to the row's chunk. False if the shard does not hold it.
  bool Seek(Row row) {
    const bool in_next = held_.Contains(chunk_ + 1) && Number(row) >= table_.bounds[chunk_ + 1] &&
                         Number(row) < table_.bounds[chunk_ + 2];
    const int chunk = in_next ? chunk_ + 1 : table_.ChunkOf(row);
    if (!held_.Contains(chunk)) return false;
    chunk_ = chunk;
    first_row_ = table_.bounds[chunk];
    rows_ = table_.RowsIn(chunk);
    return true;
  }

 private:
  const Table& table_;
  ChunkRange held_;
  int chunk_ = -1;
  uint64_t first_row_ = 0;
  uint64_t rows_ = 0;
};

}  // namespace khop
