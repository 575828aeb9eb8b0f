#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/status.h"

namespace khop {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// How long to wait for a peer, and whom to tell meanwhile.
struct WaitPolicy {
  Seconds timeout{120};
  // Called once when a wait grows long, with one line that says what for. May be empty.
  std::function<void(std::string_view)> announce;
};

// Returns false if `stop` ended the sleep early.
bool SleepFor(Seconds duration, const std::stop_token& stop);

// One bounded wait that polls, at growing intervals. Not for sharing between threads.
class Patience {
 public:
  explicit Patience(WaitPolicy policy, std::stop_token stop = {})
      : policy_(std::move(policy)), stop_(std::move(stop)) {}

  // Sleeps until the next try. Once the time is up, fails with a message made of its arguments:
  // "gave up after 120 s waiting for <subject>; <remedy>".
  absl::Status Pause(std::string_view subject, std::string_view remedy);

 private:
  WaitPolicy policy_;
  std::stop_token stop_;
  Clock::time_point start_ = Clock::now();
  bool announced_ = false;
};

}  // namespace khop
