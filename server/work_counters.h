#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <string_view>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "base/patience.h"
#include "proto/latency.h"
#include "proto/shard.pb.h"

namespace khop {

enum class CallKind : uint8_t { kFind, kSample, kGather, kReduce };
inline constexpr auto kCallNames =
    std::to_array<std::string_view>({"find", "sample", "gather", "reduce"});

// The one place where a server's work is counted. Threads may share it. Counting takes no lock: a
// thread of its own keeps the past readings, from which the recent work follows.
class WorkCounters {
 public:
  // One call, counted as it goes.
  class Meter {
   public:
    Meter(WorkCounters& counters, CallKind call, size_t request_bytes);

    void CountReply(size_t bytes, size_t sampled_edges);
    // Returns how long the call took.
    Seconds End(absl::StatusCode code);

   private:
    void Add(size_t figure, int64_t amount);

    WorkCounters& counters_;
    const CallKind call_;
    const Clock::time_point start_ = Clock::now();
  };

  WorkCounters();

  void Report(rpc::Work& since_start, rpc::Work& recent) const;

 private:
  static constexpr size_t kCodes = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;
  // Where each figure lies among those of a kind of call.
  enum Figure : uint8_t {
    kRequests,
    kReceivedBytes,
    kSentBytes,
    kSampledEdges,
    kNanoseconds,
    kFirstCode,
    kFirstLatency = kFirstCode + kCodes,
    kFigures = kFirstLatency + Latencies().size(),
  };
  template <typename Count>
  using Figures = std::array<std::array<Count, kFigures>, kCallNames.size()>;
  struct Reading {
    Clock::time_point time;
    Figures<int64_t> figures{};
  };

  Reading Read() const;
  static rpc::Work Between(const Reading& first, const Reading& last);
  void KeepReadings(const std::stop_token& stop);

  Figures<std::atomic<int64_t>> figures_{};
  const Reading start_{Clock::now()};
  mutable absl::Mutex mutex_;
  // A second apart, the oldest first.
  std::deque<Reading> readings_ ABSL_GUARDED_BY(mutex_) = {start_};
  // Last, so that it ends before what it uses.
  std::jthread keeper_;
};

}  // namespace khop
