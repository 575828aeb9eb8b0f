#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "client/replicas.h"

namespace khop {

// Keeps sets of replicas up to date on a thread of its own, so that no call waits for the tracker.
// Threads may share it.
class Scout {
 public:
  Scout(std::shared_ptr<Directory> directory, std::vector<std::shared_ptr<Replicas>> sets);

  // Has it look again now, for a call that is waiting.
  void Hurry();

 private:
  void Work(const std::stop_token& stop);
  void Look(const std::stop_token& stop);

  const std::shared_ptr<Directory> directory_;
  const std::vector<std::shared_ptr<Replicas>> sets_;
  std::mutex mutex_;
  std::condition_variable_any woken_;
  // Guarded by `mutex_`.
  bool is_hurried_ = false;
  std::jthread thread_;
};

}  // namespace khop
