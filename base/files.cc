#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "absl/random/random.h"

namespace khop {
namespace {

// Negative if another process holds the lock.
Descriptor Lock(const Path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY | O_NOFOLLOW));
  return flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Descriptor();
}

}  // namespace

absl::StatusOr<OpenFile> OpenRegular(const Path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info{};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) {
    return SystemError(LastError(), "cannot read ", path.native());
  }
  if (!S_ISREG(info.st_mode)) return Invalid(path.native(), " is not a regular file");
  return OpenFile{std::move(file), static_cast<size_t>(info.st_size)};
}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<MappedFile> MappedFile::Open(const Path& path) {
  KHOP_ASSIGN_OR_RETURN(const OpenFile file, OpenRegular(path));
  MappedFile mapped;
  if (file.size == 0) return mapped;
  void* memory = mmap(nullptr, file.size, PROT_READ, MAP_SHARED, file.descriptor.get(), 0);
  if (memory == MAP_FAILED) return SystemError(LastError(), "cannot map ", path.native());
  mapped.size_ = file.size;
  mapped.data_.reset(static_cast<const std::byte*>(memory),
                     [memory, size = file.size](const std::byte*) { munmap(memory, size); });
  return mapped;
}

void MappedFile::FetchTail(size_t offset) const {
  offset -= offset % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(data_.get()) + offset, size_ - offset, MADV_WILLNEED);
}

void MappedFile::AskForHugePages() const {
  madvise(const_cast<std::byte*>(data_.get()), size_, MADV_HUGEPAGE);
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit) {
  KHOP_ASSIGN_OR_RETURN(const OpenFile file, OpenRegular(path));
  if (file.size > limit) return Invalid(path.native(), " is larger than ", limit, " bytes");
  std::string content(file.size, '\0');
  const ssize_t count = read(file.descriptor.get(), content.data(), content.size());
  if (count < 0) return SystemError(LastError(), "cannot read ", path.native());
  content.resize(count);
  return content;
}

absl::Status WriteFile(const Path& path, std::string_view content) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) return SystemError(LastError(), "cannot write ", path.native());
  while (!content.empty()) {
    const ssize_t count = write(file.get(), content.data(), content.size());
    if (count < 0) return SystemError(LastError(), "cannot write ", path.native());
    content.remove_prefix(count);
  }
  // Starts the disk now, so that a later `Sync` has little left to wait for.
  sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  if (close(file.release()) != 0) return SystemError(LastError(), "cannot write ", path.native());
  return absl::OkStatus();
}

absl::Status Sync(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 || fsync(file.get()) != 0) {
    return SystemError(LastError(), "cannot flush ", path.native());
  }
  return absl::OkStatus();
}

absl::Status PublishFile(const Path& path, std::string_view content) {
  const Path draft = path.native() + ".part";
  KHOP_RETURN_IF_ERROR(WriteFile(draft, content));
  KHOP_RETURN_IF_ERROR(Sync(draft));
  std::error_code error;
  std::filesystem::rename(draft, path, error);
  return error ? SystemError(error, "cannot write ", path.native()) : absl::OkStatus();
}

absl::Status MakeFolders(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? SystemError(error, "cannot create the folder ", path.native()) : absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ListFolder(const Path& path) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    names.push_back(entry.path().filename());
  }
  if (error) return SystemError(error, "cannot list ", path.native());
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<ScratchFolder> ScratchFolder::Create(const Path& prefix) {
  // Not mkdtemp: its private mode would stay with a folder that is later renamed into place.
  Path path = absl::StrCat(prefix.native(),
                           absl::Hex(absl::Uniform<uint64_t>(absl::BitGen()), absl::kZeroPad16));
  if (mkdir(path.c_str(), 0777) != 0) {
    return SystemError(LastError(), "cannot create a folder in ", path.parent_path().native());
  }
  return ScratchFolder(std::move(path));
}

void ScratchFolder::RemoveAbandoned(const Path& prefix) {
  std::error_code ignored;
  for (const std::string& name :
       ListFolder(prefix.parent_path()).value_or(std::vector<std::string>())) {
    const std::string path = prefix.parent_path() / name;
    if (!path.starts_with(prefix.native()) || path.size() != prefix.native().size() + 16) continue;
    if (Lock(path).get() >= 0) std::filesystem::remove_all(path, ignored);
  }
}

ScratchFolder::ScratchFolder(Path path) : path_(std::move(path)), lock_(Lock(path_)) {}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace khop
