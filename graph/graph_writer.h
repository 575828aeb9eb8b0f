#pragma once

#include <span>

#include "base/buffer.h"
#include "base/files.h"
#include "graph/chunk.h"
#include "graph/schema.h"

namespace khop {

// The content of one chunk while it is filled in. It can be reused for another.
class ChunkDraft {
 public:
  // Makes room for the sections of `chunk`, all zero. `tables` must outlive their use.
  void Reset(std::span<const Table> tables, int chunk);

  template <typename T>
  std::span<T> Section(int table, int column) {
    const size_t bytes = tables_[table].RowsIn(chunk_) * tables_[table].columns[column].row_bytes();
    return {reinterpret_cast<T*>(bytes_.data() + layout_.SectionOffset(table, column)),
            bytes / sizeof(T)};
  }

 private:
  friend class GraphWriter;

  std::span<const Table> tables_;
  int chunk_ = 0;
  ChunkLayout layout_{{}, 0};
  Buffer<std::byte> bytes_;
};

enum class IfExists : uint8_t { kRefuse, kReplace };

// Writes a graph folder beside its destination and then moves it there, so that it appears whole
// or not at all. Threads may write different chunks at once.
class GraphWriter {
 public:
  // Whether a graph may be written to `path`. Only a stored graph is ever replaced.
  static absl::Status CheckDestination(const Path& path, IfExists if_exists);
  // Those that killed writers left beside `path`.
  static void RemoveAbandonedDrafts(const Path& path);

  // The digests and the fingerprint of `schema` are the writer's to fill in.
  static absl::StatusOr<GraphWriter> Create(const Path& path, IfExists if_exists, Schema schema);

  const Schema& schema() const { return schema_; }

  absl::Status Write(ChunkDraft& draft);

  // Call once every chunk is written. Returns the finished schema.
  absl::StatusOr<Schema> Commit();

 private:
  GraphWriter(Path path, IfExists if_exists, Schema schema, ScratchFolder folder);

  Path path_;
  IfExists if_exists_;
  Schema schema_;
  ScratchFolder folder_;
};

}  // namespace khop
