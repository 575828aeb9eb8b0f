#include "graph/chunk.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "base/buffer.h"
#include "graph/checksum.h"

namespace khop {

Path ChunkPath(const Path& graph, int chunk) {
  return graph / absl::StrFormat("chunk-%04d", chunk);
}

ChunkLayout::ChunkLayout(std::span<const Table> tables, int chunk) {
  // Narrow columns come first, so that the edges lie in the file's first huge page.
  std::vector<std::array<size_t, 3>> sections;
  for (size_t table = 0; table < tables.size(); ++table) {
    const std::vector<Column>& columns = tables[table].columns;
    offsets_.emplace_back(columns.size());
    for (size_t i = 0; i < columns.size(); ++i)
      sections.push_back({columns[i].row_bytes(), table, i});
  }
  std::ranges::sort(sections);
  for (const auto& [row_bytes, table, column] : sections) {
    offsets_[table][column] = data_bytes_;
    const size_t bytes = tables[table].RowsIn(chunk) * row_bytes;
    data_bytes_ += (bytes + kCacheLineBytes - 1) / kCacheLineBytes * kCacheLineBytes;
  }
}

std::span<const std::byte> ChunkLayout::Block(const std::byte* data, size_t block) const {
  const size_t offset = block * kBlockBytes;
  return {data + offset, std::min(kBlockBytes, data_bytes_ - offset)};
}

Chunk::Chunk(Path path, MappedFile file, ChunkLayout layout)
    : file_(std::move(file)),
      checked_(layout.blocks()),
      layout_(std::move(layout)),
      path_(std::move(path)) {}

absl::StatusOr<Chunk> Chunk::Open(const Path& graph, const Schema& schema, int chunk) {
  const Path path = ChunkPath(graph, chunk);
  KHOP_ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
  ChunkLayout layout(schema.tables, chunk);
  if (file.bytes().size() != layout.file_bytes()) {
    return Damaged(path.native(), " has ", file.bytes().size(), " bytes and should have ",
                   layout.file_bytes(), "; copy or import the graph again");
  }
  // A fault would bring small pages of the data too, which keep a huge page from forming.
  file.FetchTail(layout.data_bytes());
  Chunk opened(path, std::move(file), std::move(layout));
  if (Checksum(opened.checksums()) != schema.chunk_digests[chunk]) {
    return Damaged(path.native(),
                   " is damaged or belongs to another graph; copy or import the graph again");
  }
  return opened;
}

bool Chunk::CheckBlocks(size_t first, size_t last) const {
  const std::span<const uint64_t> expected = ValuesOf<uint64_t>(checksums());
  for (size_t block = first; block <= last; ++block) {
    if (IsChecked(block)) continue;
    if (Checksum(layout_.Block(file_.bytes().data(), block)) != expected[block]) return false;
    checked_[block].store(true, std::memory_order_relaxed);
  }
  return true;
}

absl::Status Chunk::Damage() const {
  return Damaged(path_.native(), " is damaged; copy or import the graph again");
}

}  // namespace khop
