#include "cli/training_display.h"

#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

#include "absl/strings/str_format.h"
#include "cli/command.h"

namespace khop {
namespace {

std::string Format(std::string_view name, const Metrics& metrics) {
  return absl::StrFormat("%s loss %.4f accuracy %.4f", name, metrics.loss, metrics.accuracy);
}

class EpochBar {
 public:
  void Show(int64_t epoch, int64_t done, int64_t steps) {
    namespace option = indicators::option;
    if (done == 1) {
      bar_ = std::make_unique<indicators::ProgressBar>(
          option::Stream{std::cerr}, option::BarWidth{30}, option::ShowElapsedTime{true},
          option::ShowRemainingTime{true}, option::PrefixText{absl::StrCat("epoch ", epoch, " ")},
          // One more than is reached, because a full bar would keep its line.
          option::MaxProgress{steps + 1});
    } else if (Clock::now() - drawn_ < Seconds(0.1)) {
      return;
    }
    drawn_ = Clock::now();
    bar_->set_option(option::PostfixText{absl::StrCat(done, "/", steps)});
    bar_->set_progress(done);
  }

  void Erase() {
    if (std::exchange(bar_, nullptr) != nullptr) std::cerr << "\r\x1b[K";
  }

 private:
  std::unique_ptr<indicators::ProgressBar> bar_;
  Clock::time_point drawn_;
};

}  // namespace

TrainObserver DisplayTraining(int64_t epochs) {
  const auto bar = std::make_shared<EpochBar>();
  TrainObserver observer;
  if (isatty(STDERR_FILENO) != 0) observer.on_step = std::bind_front(&EpochBar::Show, bar);
  observer.on_epoch = [bar, epochs](const EpochReport& report) {
    bar->Erase();
    Print(absl::StrFormat("epoch %*d/%d  %s%s  %.2f s\n", absl::StrCat(epochs).size(), report.epoch,
                          epochs, Format("train", report.train),
                          report.validation ? Format("  val", *report.validation) : "",
                          report.seconds));
  };
  return observer;
}

std::string FormatResult(const TrainResult& result) {
  std::string text;
  if (result.validation) {
    absl::StrAppend(&text, "best epoch ", result.best_epoch, "  ",
                    Format("val", *result.validation), "\n");
  }
  if (result.test) absl::StrAppend(&text, Format("test", *result.test), "\n");
  return absl::StrCat(text, "saved weights.pt and result.json in ", result.folder.native(), "\n");
}

}  // namespace khop
