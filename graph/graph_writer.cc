#include "graph/graph_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "graph/checksum.h"
#include "graph/manifest.h"

namespace khop {

namespace fs = std::filesystem;

namespace {

bool IsChunkName(std::string_view name) {
  return absl::ConsumePrefix(&name, "chunk-") && std::ranges::all_of(name, absl::ascii_isdigit);
}

Path DraftPrefix(const Path& target) { return target.native() + ".khop-part-"; }

absl::StatusOr<Path> Resolve(const Path& path) {
  std::error_code error;
  Path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return SystemError(error, "cannot write to ", path.native());
  return target.has_filename() ? target : target.parent_path();
}

bool IsVacant(const Path& path) {
  std::error_code error;
  return !fs::exists(path, error) || (fs::is_directory(path, error) && fs::is_empty(path, error));
}

// For a file system that cannot exchange two folders. A crash in between leaves the old graph
// under the name `old`.
std::error_code ReplaceInTwoSteps(const Path& from, const Path& to, const Path& old) {
  std::error_code error;
  std::error_code ignored;
  fs::rename(to, old, error);
  if (!error) fs::rename(from, to, error);
  fs::rename(old, error ? to : from, ignored);
  return error;
}

// Leaves what was at `to` at `from`. Processes that have mapped the old files keep them.
absl::Status MoveIntoPlace(const Path& from, const Path& to) {
  std::error_code error;
  if (IsVacant(to)) {
    fs::rename(from, to, error);
  } else if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) != 0) {
    error = ReplaceInTwoSteps(from, to, from.native() + ".old");
  }
  if (error) return SystemError(error, "cannot move the new graph to ", to.native());
  return Sync(to.parent_path());
}

}  // namespace

void ChunkDraft::Reset(std::span<const Table> tables, int chunk) {
  tables_ = tables;
  chunk_ = chunk;
  layout_ = ChunkLayout(tables, chunk);
  bytes_.assign(layout_.file_bytes(), std::byte{0});
}

absl::Status GraphWriter::CheckDestination(const Path& path, IfExists if_exists) {
  if (IsVacant(path)) return absl::OkStatus();
  if (!ReadManifest(path).ok()) {
    return Refused(path.native(), " exists and is not a stored graph; choose another --out");
  }
  if (if_exists == IfExists::kRefuse) {
    return Refused(path.native(), " already holds a graph; pass --force to replace it");
  }
  KHOP_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(path));
  for (const std::string& name : names) {
    if (path / name == ManifestPath(path) || IsChunkName(name)) continue;
    return Refused("replacing the graph would delete ", (path / name).native(),
                   "; move that away or choose another --out");
  }
  return absl::OkStatus();
}

void GraphWriter::RemoveAbandonedDrafts(const Path& path) {
  if (const absl::StatusOr<Path> target = Resolve(path); target.ok())
    ScratchFolder::RemoveAbandoned(DraftPrefix(*target));
}

absl::StatusOr<GraphWriter> GraphWriter::Create(const Path& path, IfExists if_exists,
                                                Schema schema) {
  KHOP_RETURN_IF_ERROR(CheckDestination(path, if_exists));
  KHOP_ASSIGN_OR_RETURN(Path target, Resolve(path));
  KHOP_RETURN_IF_ERROR(MakeFolders(target.parent_path()));
  KHOP_ASSIGN_OR_RETURN(ScratchFolder folder, ScratchFolder::Create(DraftPrefix(target)));
  schema.chunk_digests.assign(schema.tables.front().bounds.size() - 1, 0);
  return GraphWriter(std::move(target), if_exists, std::move(schema), std::move(folder));
}

GraphWriter::GraphWriter(Path path, IfExists if_exists, Schema schema, ScratchFolder folder)
    : path_(std::move(path)),
      if_exists_(if_exists),
      schema_(std::move(schema)),
      folder_(std::move(folder)) {}

absl::Status GraphWriter::Write(ChunkDraft& draft) {
  const ChunkLayout& layout = draft.layout_;
  std::byte* const data = draft.bytes_.data();
  const std::span checksums(reinterpret_cast<uint64_t*>(data + layout.data_bytes()),
                            layout.blocks());
  for (size_t block = 0; block < checksums.size(); ++block) {
    checksums[block] = Checksum(layout.Block(data, block));
  }
  schema_.chunk_digests[draft.chunk_] = Checksum(std::as_bytes(checksums));
  return WriteFile(ChunkPath(folder_.path(), draft.chunk_),
                   {reinterpret_cast<const char*>(data), layout.file_bytes()});
}

absl::StatusOr<Schema> GraphWriter::Commit() {
  const std::string manifest = EncodeManifest(schema_);
  KHOP_ASSIGN_OR_RETURN(Schema finished, DecodeManifest(manifest));
  for (int chunk = 0; chunk < schema_.chunks(); ++chunk) {
    KHOP_RETURN_IF_ERROR(Sync(ChunkPath(folder_.path(), chunk)));
  }
  KHOP_RETURN_IF_ERROR(PublishFile(ManifestPath(folder_.path()), manifest));
  KHOP_RETURN_IF_ERROR(Sync(folder_.path()));
  KHOP_RETURN_IF_ERROR(CheckDestination(path_, if_exists_));
  KHOP_RETURN_IF_ERROR(MoveIntoPlace(folder_.path(), path_));
  return finished;
}

}  // namespace khop
