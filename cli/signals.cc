#include "cli/signals.h"

#include <atomic>
#include <mutex>

#include "absl/time/time.h"

namespace khop {

Signals::Signals() {
  // A parent may have left it ignored, and children would then end unnoticed.
  std::signal(SIGCHLD, SIG_DFL);
  sigemptyset(&held_);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&held_, signal);
  // Under nohup it is ignored, and holding it back would deliver it after all.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&held_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &held_, nullptr);
}

std::optional<int> Signals::Await(Seconds timeout) const {
  const timespec limit = absl::ToTimespec(absl::Seconds(timeout.count()));
  const int signal = sigtimedwait(&held_, nullptr, &limit);
  return signal < 0 ? std::nullopt : std::optional(signal);
}

bool Signals::AwaitStop(Seconds timeout) const {
  return Await(timeout).value_or(SIGCHLD) != SIGCHLD;
}

void Signals::AwaitStop() const {
  while (!AwaitStop(std::chrono::hours(1))) {
  }
}

bool WasAskedToStop() {
  static std::atomic<bool> asked = false;
  static std::once_flag installed;
  std::call_once(installed, [] {
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { asked = true; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, nullptr);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, nullptr);
  });
  return asked;
}

}  // namespace khop
