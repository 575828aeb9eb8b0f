#pragma once

#include <condition_variable>
#include <mutex>

namespace khop {

// Stands in for std::counting_semaphore, which can lose a wake-up before GCC 16 (GCC bug 104928).
class Semaphore {
 public:
  explicit Semaphore(int count) : count_(count) {}

  void Acquire() {
    std::unique_lock lock(mutex_);
    released_.wait(lock, [this] { return count_ > 0; });
    --count_;
  }

  void Release() {
    {
      const std::scoped_lock lock(mutex_);
      ++count_;
    }
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  int count_;
};

}  // namespace khop
