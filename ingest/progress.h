#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace khop {

struct Progress {
  std::string phase;
  // What is counted, such as "bytes".
  std::string_view unit;
  int64_t total = 0;
  int64_t done = 0;
};

// Called by one thread at a time, with `done` 0 as each phase starts. May be empty.
using ProgressObserver = std::function<void(const Progress&)>;

// Counts one phase's work. Threads may share it.
class Phase {
 public:
  Phase(const ProgressObserver& observer, Progress start)
      : observer_(observer), progress_(std::move(start)) {
    if (observer_) observer_(progress_);
  }

  void Advance(int64_t count) {
    if (!observer_ || count == 0) return;
    const std::scoped_lock lock(mutex_);
    progress_.done += count;
    observer_(progress_);
  }

 private:
  const ProgressObserver& observer_;
  std::mutex mutex_;
  Progress progress_;
};

}  // namespace khop
