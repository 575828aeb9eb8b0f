#include "cli/progress_bar.h"

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

namespace khop {

namespace option = indicators::option;

ProgressBar::ProgressBar() = default;
ProgressBar::~ProgressBar() { Erase(); }

void ProgressBar::Start(const std::string& title, int64_t total) {
  if (isatty(STDERR_FILENO) == 0) return;
  Erase();
  bar_ = std::make_unique<indicators::ProgressBar>(
      option::Stream{std::cerr}, option::BarWidth{20}, option::ShowElapsedTime{true},
      option::ShowRemainingTime{true}, option::PrefixText{title + " "},
      // One more than is reached, because a full bar would keep its line.
      option::MaxProgress{total + 1});
  total_ = total;
  started_ = Clock::now();
  drawn_ = {};
}

void ProgressBar::Show(int64_t done, const std::string& detail) {
  if (bar_ == nullptr || Clock::now() - drawn_ < Seconds(0.1)) return;
  // The first drawing starts the bar's own clock.
  if (done > 0) drawn_ = Clock::now();
  bar_->set_option(option::PostfixText{detail});
  bar_->set_progress(std::min(done, total_));
}

void ProgressBar::Erase() {
  if (std::exchange(bar_, nullptr) != nullptr) std::cerr << "\r\x1b[K";
}

}  // namespace khop
