#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/files.h"
#include "graph/schema.h"

namespace khop {

// The unit of checksums. Small, so that a look-up in a cold graph reads little else.
inline constexpr size_t kBlockBytes = size_t{64} << 10;

Path ChunkPath(const Path& graph, int chunk);

// Where things lie in a chunk's file: a section for each column of each table, and then a checksum
// for each block of those sections.
class ChunkLayout {
 public:
  ChunkLayout(std::span<const Table> tables, int chunk);

  size_t SectionOffset(int table, int column) const { return offsets_[table][column]; }
  size_t data_bytes() const { return data_bytes_; }
  size_t blocks() const { return (data_bytes_ + kBlockBytes - 1) / kBlockBytes; }
  size_t file_bytes() const { return data_bytes_ + blocks() * sizeof(uint64_t); }

  // The part of `data` that a block covers.
  std::span<const std::byte> Block(const std::byte* data, size_t block) const;

 private:
  std::vector<std::vector<size_t>> offsets_;
  size_t data_bytes_ = 0;
};

// A mapped chunk that checks each block when it is first used. Threads may share it.
class Chunk {
 public:
  // Fails if the file is missing, has the wrong size, or belongs to another graph.
  static absl::StatusOr<Chunk> Open(const Path& graph, const Schema& schema, int chunk);

  const MappedFile& file() const { return file_; }
  const std::byte* Section(int table, int column) const {
    return file_.bytes().data() + layout_.SectionOffset(table, column);
  }

  // Whether `size` bytes from `begin`, which lie in this chunk's sections, are as written.
  bool IsIntact(const void* begin, size_t size) const {
    if (size == 0) return true;
    const size_t offset = static_cast<const std::byte*>(begin) - file_.bytes().data();
    const size_t first = offset / kBlockBytes;
    const size_t last = (offset + size - 1) / kBlockBytes;
    if (last - first <= 1 && IsChecked(first) && IsChecked(last)) [[likely]] {
      return true;
    }
    return CheckBlocks(first, last);
  }
  bool IsIntact() const { return IsIntact(file_.bytes().data(), layout_.data_bytes()); }

  // The error for a chunk that is not intact.
  absl::Status Damage() const;

  // If the file was written to or cut since the last look, each block is checked again at its next
  // use. One thread at a time may call this.
  void LookForChange() const;

 private:
  // What a write or a truncation changes.
  struct Stamp {
    uint64_t inode = 0;
    size_t size = 0;
    int64_t written_ns = 0;

    // All zero if there is no such file.
    static Stamp Of(const Path& path);
    bool operator==(const Stamp&) const = default;
  };
  struct Watch {
    Stamp last;
    bool has_just_changed = false;
    std::atomic<bool> is_cut = false;
  };

  Chunk(Path path, MappedFile file, ChunkLayout layout);

  bool IsChecked(size_t block) const { return checked_[block].load(std::memory_order_relaxed); }
  bool CheckBlocks(size_t first, size_t last) const;

  MappedFile file_;
  mutable std::vector<std::atomic<bool>> checked_;
  ChunkLayout layout_;
  Path path_;
  // A copy, since a file that is overwritten brings checksums of its own.
  std::vector<uint64_t> checksums_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace khop
