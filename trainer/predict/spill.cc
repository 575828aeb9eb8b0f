#include "trainer/predict/spill.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "absl/strings/str_format.h"

namespace khop {

absl::StatusOr<Spill> Spill::Map(size_t bytes, int flags, int file) {
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED) return SystemError(LastError(), "cannot map a layer; lower --memory");
  madvise(memory, bytes, MADV_HUGEPAGE);
  Spill spill;
  spill.data_ = {static_cast<float*>(memory), [bytes](float* data) { munmap(data, bytes); }};
  return spill;
}

absl::StatusOr<Spill> Spill::InMemory(size_t bytes) {
  return Map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

absl::StatusOr<Spill> Spill::InFolder(const Path& folder, size_t bytes) {
  std::string path = folder / "khop-layer-XXXXXX";
  const Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file.get() < 0 || unlink(path.c_str()) != 0) {
    return SystemError(LastError(), "cannot write to the scratch folder ", folder.native());
  }
  if (const int error = posix_fallocate(file.get(), 0, static_cast<off_t>(bytes)); error != 0) {
    return SystemError(
        {error, std::generic_category()},
        absl::StrFormat(
            "choose another --scratch, or raise --memory: %s cannot take a layer of %.3g MB",
            folder.native(), static_cast<double>(bytes) / 1e6));
  }
  return Map(bytes, MAP_SHARED, file.get());
}

}  // namespace khop
