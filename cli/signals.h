#pragma once

#include <csignal>
#include <optional>

#include "base/patience.h"

namespace khop {

// Holds back SIGINT, SIGTERM, SIGHUP and SIGCHLD until they are waited for. Create it before any
// thread, since threads inherit what is held back.
class Signals {
 public:
  Signals();

  // The next of them, unless `timeout` passes first.
  std::optional<int> Await(Seconds timeout) const;
  // Whether one that asks this process to stop came within `timeout`.
  bool AwaitStop(Seconds timeout) const;
  void AwaitStop() const;

 private:
  sigset_t held_{};
};

// Whether SIGTERM or SIGINT has come since the first call. From then on, only a second SIGINT ends
// the process.
bool WasAskedToStop();

}  // namespace khop
