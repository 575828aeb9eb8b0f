#include "graph/chunk.h"

#include <sys/stat.h>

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
      path_(std::move(path)),
      watch_(std::make_unique<Watch>(Stamp::Of(path_))) {
  const auto stored = ValuesOf<uint64_t>(file_.bytes().subspan(layout_.data_bytes()));
  checksums_.assign(stored.begin(), stored.end());
}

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
  if (Checksum(std::as_bytes(std::span(opened.checksums_))) != schema.chunk_digests[chunk]) {
    return Damaged(path.native(),
                   " is damaged or belongs to another graph; copy or import the graph again");
  }
  return opened;
}

bool Chunk::CheckBlocks(size_t first, size_t last) const {
  // Reading past the file's end would raise SIGBUS.
  if (watch_->is_cut) return false;
  for (size_t block = first; block <= last; ++block) {
    if (IsChecked(block)) continue;
    if (Checksum(layout_.Block(file_.bytes().data(), block)) != checksums_[block]) return false;
    checked_[block].store(true, std::memory_order_relaxed);
  }
  return true;
}

Chunk::Stamp Chunk::Stamp::Of(const Path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return {};
  return {info.st_ino, static_cast<size_t>(info.st_size),
          info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec};
}

void Chunk::LookForChange() const {
  const Stamp now = Stamp::Of(path_);
  // Removing or replacing the file leaves the mapped one as it was.
  if (now.inode == 0 || now.inode != watch_->last.inode) return;
  const bool has_changed = std::exchange(watch_->last, now) != now;
  // A write sets the time before its bytes arrive, so the look after it forgets too.
  if (!std::exchange(watch_->has_just_changed, has_changed) && !has_changed) return;
  watch_->is_cut = now.size < layout_.file_bytes();
  for (std::atomic<bool>& checked : checked_) checked = false;
}

absl::Status Chunk::Damage() const {
  if (watch_->is_cut) {
    return Damaged(path_.native(), " was truncated while in use; copy or import the graph again");
  }
  return Damaged(path_.native(), " is damaged; copy or import the graph again");
}

}  // namespace khop
