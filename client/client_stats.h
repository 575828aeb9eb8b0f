#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "base/patience.h"

namespace khop {

template <typename Count>
struct ClientFigures {
  // Calls to servers, and how many of them repeated one that had failed or stalled.
  Count requests{};
  Count retries{};
  // Of those calls' requests and replies.
  Count remote_bytes{};
  // Remote rows that were looked for in the cache.
  Count cache_hits{};
  Count cache_misses{};
  // How long threads were blocked on servers, summed over the threads.
  Count server_wait_ns{};
  // How long loaders kept their callers waiting for a batch.
  Count batch_wait_ns{};
};

// What one client has asked for, and how long it has waited.
struct ClientStats : ClientFigures<int64_t> {
  ClientStats Since(const ClientStats& earlier) const;
  std::string ToJson() const;
};

// The same as it is counted. Threads may share it.
struct ClientCounters : ClientFigures<std::atomic<int64_t>> {
  ClientStats Read() const;
};

// Adds its lifetime to a counter.
class Stopwatch {
 public:
  explicit Stopwatch(std::atomic<int64_t>& nanoseconds) : nanoseconds_(nanoseconds) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { nanoseconds_ += std::chrono::nanoseconds(Clock::now() - start_).count(); }

 private:
  std::atomic<int64_t>& nanoseconds_;
  const Clock::time_point start_ = Clock::now();
};

}  // namespace khop
