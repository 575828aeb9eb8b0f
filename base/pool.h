#pragma once

#include <memory>
#include <vector>

#include "absl/synchronization/mutex.h"

namespace khop {

// Lends out objects whose memory is worth keeping. A loan comes back as it was left, and may
// outlive the pool. Threads may share a pool.
template <typename T>
class Pool {
 public:
  explicit Pool(size_t max_idle) : shelf_(std::make_shared<Shelf>(max_idle)) {}

  std::shared_ptr<T> Take() const {
    return {shelf_->Pop().release(),
            [shelf = shelf_](T* object) { shelf->Push(std::unique_ptr<T>(object)); }};
  }

 private:
  class Shelf {
   public:
    explicit Shelf(size_t max_idle) : max_idle_(max_idle) {}

    // The latest to come back goes out first, while it is still in the cache.
    std::unique_ptr<T> Pop() {
      const absl::MutexLock lock(mutex_);
      if (idle_.empty()) return std::make_unique<T>();
      std::unique_ptr<T> object = std::move(idle_.back());
      idle_.pop_back();
      return object;
    }

    void Push(std::unique_ptr<T> object) {
      const absl::MutexLock lock(mutex_);
      if (idle_.size() < max_idle_) idle_.push_back(std::move(object));
    }

   private:
    size_t max_idle_;
    absl::Mutex mutex_;
    std::vector<std::unique_ptr<T>> idle_ ABSL_GUARDED_BY(mutex_);
  };

  std::shared_ptr<Shelf> shelf_;
};

}  // namespace khop
