#pragma once

#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <torch/csrc/distributed/c10d/Store.hpp>
#include <vector>

#include "base/patience.h"
#include "trainer/ranks.h"

namespace khop {

// Each rank counts up in the store once a second, on a thread of its own, and reads the others'
// counts. That tells a rank that is dead or frozen from one that waits or computes, which a
// collective cannot.
class Pulse {
 public:
  Pulse(const c10::intrusive_ptr<c10d::Store>& store, const Ranks& ranks);
  // Leaves the thread behind if the store hangs.
  ~Pulse();

  // Measures silence from its creation on. The pulse must outlive it.
  class Watch {
   public:
    explicit Watch(const Pulse& pulse) : pulse_(pulse) {}

    // Takes note that this thread has waited `time`, and returns the longest silence. A clock would
    // also count the time that this process was stopped.
    Seconds Pass(Seconds time);
    // The rank that has been silent longest, or none if it is the store that keeps silent.
    std::optional<int> Suspect() const;

   private:
    const Pulse& pulse_;
    // Both by rank.
    std::vector<int64_t> counts_;
    std::vector<Seconds> silences_;
  };

 private:
  int rank_;
  std::shared_ptr<std::vector<std::atomic<int64_t>>> counts_;
  std::stop_source stop_;
  std::future<void> ended_;
};

}  // namespace khop
