#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/patience.h"

namespace indicators {
class ProgressBar;
}

namespace khop {

// One line on standard error with the time taken and the time left, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  void Start(const std::string& title, int64_t total);
  void Show(int64_t done, const std::string& detail);
  void Erase();

  Seconds elapsed() const { return Clock::now() - started_; }

 private:
  std::unique_ptr<indicators::ProgressBar> bar_;
  int64_t total_ = 0;
  Clock::time_point started_;
  Clock::time_point drawn_;
};

}  // namespace khop
