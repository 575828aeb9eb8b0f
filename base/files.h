#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace khop {

using Path = std::filesystem::path;

// Owns a file descriptor. A negative one is none.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

struct OpenFile {
  Descriptor descriptor;
  size_t size = 0;
};

// For reading. Refuses a folder, a pipe or a device.
absl::StatusOr<OpenFile> OpenRegular(const Path& path);

// A whole file, mapped read-only. Copies share the mapping, and threads may share a copy.
class MappedFile {
 public:
  MappedFile() = default;
  static absl::StatusOr<MappedFile> Open(const Path& path);

  std::span<const std::byte> bytes() const { return {data_.get(), size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data_.get()), size_}; }

  // Starts to read from `offset` to the end, and none of the pages around.
  void FetchTail(size_t offset) const;
  // What is read from the disk later then comes in huge pages.
  void AskForHugePages() const;

 private:
  std::shared_ptr<const std::byte> data_;
  size_t size_ = 0;
};

// Refuses a file of more than `limit` bytes.
absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit);

// Creates or truncates the file. The content is durable only after `Sync`.
absl::Status WriteFile(const Path& path, std::string_view content);

// Flushes a file or a folder to its disk.
absl::Status Sync(const Path& path);

// Readers see the old content or the new, never a part. A path must have one writer at a time.
absl::Status PublishFile(const Path& path, std::string_view content);

absl::Status MakeFolders(const Path& path);

// The names in a folder, sorted.
absl::StatusOr<std::vector<std::string>> ListFolder(const Path& path);

// A new, uniquely named folder that is removed with its content when this object goes.
class ScratchFolder {
 public:
  // The folder's path is `prefix` and a random ending.
  static absl::StatusOr<ScratchFolder> Create(const Path& prefix);
  // Removes those with this prefix whose process was killed.
  static void RemoveAbandoned(const Path& prefix);

  ScratchFolder(ScratchFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const Path& path() const { return path_; }

 private:
  explicit ScratchFolder(Path path);

  Path path_;
  Descriptor lock_;
};

}  // namespace khop
