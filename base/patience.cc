#include "base/patience.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace khop {

bool SleepFor(Seconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

absl::Status Patience::Pause(std::string_view subject, std::string_view remedy) {
  constexpr Seconds kQuietTime{5};
  const Seconds waited = Clock::now() - start_;
  if (waited >= policy_.timeout) {
    return TimedOut("gave up after ", policy_.timeout.count(), " s waiting for ", subject, "; ",
                    remedy, ", or raise --timeout");
  }
  if (waited >= kQuietTime && policy_.announce && !std::exchange(announced_, true)) {
    policy_.announce(absl::StrCat("waiting up to ", policy_.timeout.count(), " s for ", subject));
  }
  // Polling adds a tenth to a wait at most, and a long wait asks only twice a second.
  const Seconds interval = std::clamp(waited / 10, Seconds(0.005), Seconds(0.5));
  return SleepFor(interval, stop_) ? absl::OkStatus() : absl::CancelledError("stopped");
}

}  // namespace khop
