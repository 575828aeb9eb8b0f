#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <future>
#include <memory>
#include <stop_token>
#include <thread>

#include "base/patience.h"
#include "base/status.h"

// Living inside a Python process: its lock, its signals, its exceptions and its forks.
namespace khop::python {

namespace nb = nanobind;

// How long Ctrl-C may go unnoticed.
inline constexpr Seconds kSignalInterval{0.05};

// Raises the exception that fits a failure. `missing` is the one for NOT_FOUND.
void Check(const absl::Status& status, PyObject* missing = PyExc_KeyError);

template <typename T>
T ValueOf(absl::StatusOr<T> result, PyObject* missing = PyExc_KeyError) {
  Check(result.status(), missing);
  return *std::move(result);
}

// Lets other Python threads run meanwhile.
class Unlocked {
 public:
  Unlocked() : state_(PyEval_SaveThread()) {}
  Unlocked(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* state_;
};

template <typename Work>
auto WithoutGil(const Work& work) {
  const Unlocked unlocked;
  return work();
}

// Repeats `await(kSignalInterval)` without the GIL until it returns true or a signal raises.
template <typename Await>
void AwaitInterruptibly(const Await& await) {
  while (!WithoutGil([&] { return await(kSignalInterval); })) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

// Runs `work(stop_token)` on another thread, and stops it if a signal raises.
template <typename Work>
auto Interruptibly(const Work& work) {
  std::packaged_task<decltype(work(std::stop_token()))(std::stop_token)> task(work);
  auto result = task.get_future();
  const std::jthread thread(std::move(task));
  AwaitInterruptibly(
      [&](Seconds timeout) { return result.wait_for(timeout) == std::future_status::ready; });
  return result.get();
}

// Holds what has threads, locks or connections, none of which survive a fork. In a forked child,
// using it raises and nothing destroys it.
template <typename T>
class ProcessLocal {
 public:
  explicit ProcessLocal(std::unique_ptr<T> value) : value_(std::move(value)) {}
  ProcessLocal(ProcessLocal&&) = default;
  ~ProcessLocal() {
    if (is_inherited()) std::ignore = value_.release();
  }

  bool is_inherited() const { return getpid() != owner_; }
  T& operator*() const {
    if (is_inherited()) {
      Check(
          Refused("a graph or a loader cannot be used after a fork; start processes by `spawn` "
                  "or torchrun, or open it in the child. A loader needs no worker processes"));
    }
    return *value_;
  }
  T* operator->() const { return &**this; }

 private:
  std::unique_ptr<T> value_;
  pid_t owner_ = getpid();
};

}  // namespace khop::python
