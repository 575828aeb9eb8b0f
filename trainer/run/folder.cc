#include "trainer/run/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "absl/time/clock.h"
#include "trainer/run/log.h"

namespace khop {

bool Holds(const Path& folder, std::string_view file) {
  std::error_code ignored;
  return std::filesystem::exists(folder / file, ignored);
}

absl::Status RunFolder::Check(const TrainOptions& options) {
  const Path& out = options.out;
  if (out.empty() || options.replace_out) return absl::OkStatus();
  const bool is_resumable = Holds(out, kCheckpointFile);
  if (options.resume && is_resumable) return absl::OkStatus();
  for (const std::string_view name : kRunFiles) {
    if (!Holds(out, name)) continue;
    return Refused((out / name).native(), " exists", options.resume ? " without a checkpoint" : "",
                   "; choose another --out, or pass ", is_resumable ? "--resume to go on or " : "",
                   "--force to replace that run");
  }
  return RunLog::CheckFolder(out);
}

absl::StatusOr<RunFolder> RunFolder::Open(const TrainOptions& options) {
  RunFolder folder;
  Path& path = folder.path_ = options.out;
  if (path.empty()) {
    path = absl::StrCat("khop-runs/",
                        absl::FormatTime("%Y%m%d-%H%M%S-", absl::Now(), absl::LocalTimeZone()),
                        getpid());
  }
  KHOP_RETURN_IF_ERROR(MakeFolders(path));
  // Better now than after the last epoch.
  if (access(path.c_str(), W_OK) != 0) {
    return SystemError(LastError(), "cannot write to ", path.native());
  }
  // A file system without locks fails in other ways, and is used all the same.
  folder.lock_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY));
  if (flock(folder.lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Refused("another run is writing to ", path.native(),
                   "; stop it, or choose another --out");
  }
  KHOP_RETURN_IF_ERROR(Check(options));
  return folder;
}

absl::StatusOr<std::string> RunFolder::ReadCheckpoint() const {
  if (!Holds(path_, kCheckpointFile)) return "";
  KHOP_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path_ / kCheckpointFile));
  if (!file.text().empty()) return std::string(file.text());
  return Damaged((path_ / kCheckpointFile).native(), " is empty; start afresh with --force");
}

absl::Status RunFolder::WriteCheckpoint(std::string_view content) const {
  return PublishFile(path_ / kCheckpointFile, content);
}

absl::Status RunFolder::Remove(std::span<const std::string_view> names) const {
  for (const std::string_view name : names) {
    std::error_code error;
    std::filesystem::remove(path_ / name, error);
    if (error) return SystemError(error, "cannot remove ", (path_ / name).native());
  }
  return absl::OkStatus();
}

}  // namespace khop
