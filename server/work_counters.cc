#include "server/work_counters.h"

#include <glog/logging.h>

#include <algorithm>

#include "absl/strings/str_format.h"

namespace khop {
namespace {

constexpr size_t kRecentSeconds = 10;

// Those that proto/shard.proto names. They are reported from zero on, since a counter that first
// appears at 1 hides that error from Prometheus's `rate`.
bool IsExpected(absl::StatusCode code) {
  using enum absl::StatusCode;
  return code == kInvalidArgument || code == kFailedPrecondition || code == kResourceExhausted ||
         code == kDataLoss;
}

void Log(const rpc::Work& work) {
  for (const rpc::Work::Call& call : work.calls()) {
    if (call.requests() == 0) continue;
    LOG(INFO) << absl::StrFormat("%d %s call(s) in %.0f s took %.3f s and sent %d bytes",
                                 call.requests(), call.name(), work.seconds(),
                                 call.latency_seconds(), call.sent_bytes());
  }
}

}  // namespace

WorkCounters::Meter::Meter(WorkCounters& counters, CallKind call, size_t request_bytes)
    : counters_(counters), call_(call) {
  Add(kRequests, 1);
  Add(kReceivedBytes, request_bytes);
}

void WorkCounters::Meter::Add(size_t figure, int64_t amount) {
  counters_.figures_[static_cast<size_t>(call_)][figure].fetch_add(amount,
                                                                   std::memory_order_relaxed);
}

void WorkCounters::Meter::CountReply(size_t bytes, size_t sampled_edges) {
  Add(kSentBytes, bytes);
  Add(kSampledEdges, sampled_edges);
}

Seconds WorkCounters::Meter::End(absl::StatusCode code) {
  const std::chrono::nanoseconds latency = Clock::now() - start_;
  const auto* const bound = std::ranges::lower_bound(kLatencyBounds, Seconds(latency).count());
  Add(kFirstLatency + (bound - kLatencyBounds.begin()), 1);
  Add(kNanoseconds, latency.count());
  Add(kFirstCode + static_cast<size_t>(code), 1);
  return latency;
}

WorkCounters::WorkCounters()
    : keeper_([this](const std::stop_token& stop) { KeepReadings(stop); }) {}

WorkCounters::Reading WorkCounters::Read() const {
  Reading reading{Clock::now()};
  for (size_t call = 0; call < figures_.size(); ++call) {
    std::ranges::copy(figures_[call], reading.figures[call].begin());
  }
  return reading;
}

rpc::Work WorkCounters::Between(const Reading& first, const Reading& last) {
  rpc::Work work;
  work.set_seconds(Seconds(last.time - first.time).count());
  for (size_t index = 0; index < kCallNames.size(); ++index) {
    const auto gain = [&](size_t figure) {
      return last.figures[index][figure] - first.figures[index][figure];
    };
    rpc::Work::Call& call = *work.add_calls();
    call.set_name(kCallNames[index]);
    call.set_requests(gain(kRequests));
    call.set_received_bytes(gain(kReceivedBytes));
    call.set_sent_bytes(gain(kSentBytes));
    call.set_latency_seconds(Seconds(std::chrono::nanoseconds(gain(kNanoseconds))).count());
    for (size_t figure = kFirstLatency; figure < kFigures; ++figure) {
      call.add_latencies(gain(figure));
    }
    for (size_t number = 1; number < kCodes; ++number) {
      const auto code = static_cast<absl::StatusCode>(number);
      const int64_t count = gain(kFirstCode + number);
      if (code == absl::StatusCode::kCancelled) {
        call.set_cancelled(count);
      } else if (count > 0 || IsExpected(code)) {
        rpc::Count& errors = *call.add_errors();
        errors.set_name(absl::StatusCodeToString(code));
        errors.set_count(count);
      }
    }
    work.set_sampled_edges(work.sampled_edges() + gain(kSampledEdges));
  }
  return work;
}

void WorkCounters::Report(rpc::Work& since_start, rpc::Work& recent) const {
  const absl::MutexLock lock(mutex_);
  const Reading now = Read();
  since_start = Between(start_, now);
  recent = Between(readings_.front(), now);
}

void WorkCounters::KeepReadings(const std::stop_token& stop) {
  Reading logged = start_;
  for (size_t second = 1; SleepFor(Seconds(1), stop); ++second) {
    const Reading now = Read();
    if (second % kRecentSeconds == 0 && VLOG_IS_ON(1))
      Log(Between(std::exchange(logged, now), now));
    const absl::MutexLock lock(mutex_);
    readings_.push_back(now);
    if (readings_.size() > kRecentSeconds) readings_.pop_front();
  }
  if (VLOG_IS_ON(1)) Log(Between(logged, Read()));
}

}  // namespace khop
