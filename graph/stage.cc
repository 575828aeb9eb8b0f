#include "graph/stage.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/patience.h"
#include "graph/chunk.h"
#include "graph/manifest.h"

namespace khop {
namespace {

// Private, since the folders around the original may have kept other users out.
absl::StatusOr<Descriptor> OpenOwnFolder(const Path& path) {
  KHOP_RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    return SystemError(LastError(), "cannot create the folder ", path.native());
  }
  Descriptor folder(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW));
  struct stat info{};
  if (fstat(folder.get(), &info) == 0 && info.st_uid == geteuid() &&
      fchmod(folder.get(), 0700) == 0)
    return folder;
  return Refused(path.native(), " is not a folder of this user; move it away, or give --stage ",
                 "another folder");
}

// The lock keeps one process from taking another's new drafts for abandoned ones.
absl::StatusOr<ScratchFolder> CreateDrafts(const Path& copy) {
  KHOP_ASSIGN_OR_RETURN(const Descriptor folder, OpenOwnFolder(copy));
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
  while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError(LastError(), "cannot lock ", copy.native());
    if (Clock::now() > deadline)
      return TimedOut("another process keeps ", copy.native(), " locked");
    SleepFor(Seconds(0.01), {});
  }
  ScratchFolder::RemoveAbandoned(copy / "drafts-");
  return ScratchFolder::Create(copy / "drafts-");
}

absl::StatusOr<Chunk> OpenIntact(const Path& graph, const Schema& schema, int index) {
  KHOP_ASSIGN_OR_RETURN(Chunk chunk, Chunk::Open(graph, schema, index));
  if (!chunk.IsIntact()) return chunk.Damage();
  return chunk;
}

absl::Status MoveInto(const Path& draft, const Path& folder) {
  KHOP_RETURN_IF_ERROR(Sync(draft));
  const Path path = folder / draft.filename();
  std::error_code error;
  std::filesystem::rename(draft, path, error);
  return error ? SystemError(error, "cannot write ", path.native()) : absl::OkStatus();
}

// Fails before the disk is filled for everyone else, rather than after.
absl::Status CheckRoom(const Path& copy, const Schema& schema, ChunkRange range) {
  size_t needed = 0;
  for (int index = range.begin; index < range.end; ++index) {
    std::error_code ignored;
    if (std::filesystem::exists(ChunkPath(copy, index), ignored)) continue;
    needed += ChunkLayout(schema.tables, index).file_bytes();
  }
  std::error_code error;
  const size_t free = std::filesystem::space(copy, error).available;
  if (error || needed <= free) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("it needs ", needed, " more bytes, and the disk has ", free));
}

absl::StatusOr<StagedShard> Copy(const Path& graph, ShardSpec shard, const Path& stage,
                                 const StageObserver& observer) {
  KHOP_ASSIGN_OR_RETURN(const std::string manifest, ReadManifest(graph));
  const absl::StatusOr<Schema> schema = DecodeManifest(manifest);
  KHOP_RETURN_IF_ERROR(Within(schema.status(), ManifestPath(graph).native()));
  KHOP_ASSIGN_OR_RETURN(const ChunkRange range, schema->ChunksOf(shard));
  StagedShard staged{stage / absl::StrCat("khop-", geteuid(), "-", schema->fingerprint)};
  KHOP_ASSIGN_OR_RETURN(const ScratchFolder drafts, CreateDrafts(staged.graph));
  KHOP_RETURN_IF_ERROR(CheckRoom(staged.graph, *schema, range));
  for (int index = range.begin; index < range.end; ++index) {
    KHOP_RETURN_IF_ERROR(observer(index - range.begin, range.end - range.begin));
    if (OpenIntact(staged.graph, *schema, index).ok()) {
      ++staged.reused_chunks;
      continue;
    }
    KHOP_ASSIGN_OR_RETURN(const Chunk original, OpenIntact(graph, *schema, index));
    const Path draft = ChunkPath(drafts.path(), index);
    KHOP_RETURN_IF_ERROR(WriteFile(draft, original.file().text()));
    KHOP_RETURN_IF_ERROR(OpenIntact(drafts.path(), *schema, index).status());
    KHOP_RETURN_IF_ERROR(MoveInto(draft, staged.graph));
    ++staged.copied_chunks;
  }
  if (ReadManifest(staged.graph).value_or("") == manifest) return staged;
  KHOP_RETURN_IF_ERROR(WriteFile(ManifestPath(drafts.path()), manifest));
  KHOP_RETURN_IF_ERROR(MoveInto(ManifestPath(drafts.path()), staged.graph));
  return staged;
}

}  // namespace

absl::StatusOr<StagedShard> StageShard(const Path& graph, ShardSpec shard, const Path& stage,
                                       const StageObserver& observer) {
  absl::StatusOr<StagedShard> staged = Copy(graph, shard, stage, observer);
  if (staged.ok()) return staged;
  const bool is_full = absl::IsResourceExhausted(staged.status());
  return absl::Status(
      staged.status().code(),
      absl::StrCat("cannot stage shard ", shard.ToString(), " in ", stage.native(), ": ",
                   staged.status().message(),
                   is_full ? "; free some space there, or give --stage another folder" : ""));
}

}  // namespace khop
