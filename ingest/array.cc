#include "ingest/array.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <limits>
#include <mutex>

namespace khop {
namespace {

constexpr size_t kPageBytes = 4096;

class Ledger {
 public:
  void Limit(size_t bytes, Path folder) {
    const std::scoped_lock lock(mutex_);
    limit_ = bytes;
    folder_ = std::move(folder);
  }

  // No array gets more than a third. The largest hold edges and features, which are read in runs
  // and suffer least on a disk, and they would crowd out the scattered state of the vertices.
  bool Extend(size_t held, size_t wanted) {
    const std::scoped_lock lock(mutex_);
    if (wanted > limit_ / 3 || taken_ - held + wanted > limit_) return false;
    taken_ += wanted - held;
    return true;
  }

  size_t room() {
    const std::scoped_lock lock(mutex_);
    return std::min(limit_ / 3, limit_ - std::min(limit_, taken_));
  }

  void Release(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    taken_ -= bytes;
  }

  Path folder() {
    const std::scoped_lock lock(mutex_);
    return folder_;
  }

 private:
  std::mutex mutex_;
  size_t limit_ = std::numeric_limits<size_t>::max();
  size_t taken_ = 0;
  Path folder_;
};

Ledger& TheLedger() {
  static Ledger ledger;
  return ledger;
}

[[noreturn]] void ThrowSpillError(int error) {
  throw std::system_error(error, std::generic_category(),
                          absl::StrCat("cannot spill to ", TheLedger().folder().native(),
                                       " (see --scratch and --memory)"));
}

}  // namespace

ArrayBudget::ArrayBudget(size_t bytes, Path folder) { TheLedger().Limit(bytes, std::move(folder)); }
ArrayBudget::~ArrayBudget() { TheLedger().Limit(std::numeric_limits<size_t>::max(), {}); }
size_t ArrayBudget::Room() { return TheLedger().room(); }

SpillingMemory::~SpillingMemory() {
  if (data_ == nullptr) return;
  munmap(data_, capacity_);
  if (file_.get() < 0) TheLedger().Release(capacity_);
}

void SpillingMemory::swap(SpillingMemory& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(capacity_, other.capacity_);
  std::swap(file_, other.file_);
}

void SpillingMemory::Grow(size_t used, size_t needed) {
  // Remapping copies nothing, so small steps are cheap.
  const size_t unit = needed < kHugePageBytes ? kPageBytes : kHugePageBytes;
  const size_t capacity = (std::max(needed, used + used / 4) + unit - 1) / unit * unit;
  if (file_.get() >= 0 || TheLedger().Extend(capacity_, capacity)) {
    Map(capacity);
  } else {
    Spill(used, capacity);
  }
}

void SpillingMemory::Spill(size_t used, size_t capacity) {
  std::string name = TheLedger().folder() / "khop-spill-XXXXXX";
  SpillingMemory spilled;
  spilled.file_ = Descriptor(mkostemp(name.data(), O_CLOEXEC));
  if (spilled.file_.get() < 0) ThrowSpillError(errno);
  unlink(name.c_str());
  spilled.Map(capacity);
  std::copy_n(static_cast<const char*>(data_), used, static_cast<char*>(spilled.data_));
  swap(spilled);
}

void SpillingMemory::Map(size_t capacity) {
  const bool in_file = file_.get() >= 0;
  if (in_file) {
    // Without its blocks reserved, a write to a full disk would be a SIGBUS.
    const int error = posix_fallocate(file_.get(), capacity_, capacity - capacity_);
    if (error != 0) ThrowSpillError(error);
  }
  const int flags = in_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  void* const mapped = data_ == nullptr
                           ? mmap(nullptr, capacity, PROT_READ | PROT_WRITE, flags, file_.get(), 0)
                           : mremap(data_, capacity_, capacity, MREMAP_MAYMOVE);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  data_ = mapped;
  capacity_ = capacity;
  if (!in_file) madvise(data_, capacity_, MADV_HUGEPAGE);
}

}  // namespace khop
