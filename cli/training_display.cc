#include "cli/training_display.h"

#include "absl/strings/str_format.h"
#include "cli/command.h"
#include "cli/progress_bar.h"

namespace khop {
namespace {

std::string Format(std::string_view name, const Metrics& metrics) {
  return absl::StrFormat("%s loss %.4f accuracy %.4f", name, metrics.loss, metrics.accuracy);
}

}  // namespace

TrainObserver DisplayTraining(int64_t epochs) {
  const auto bar = std::make_shared<ProgressBar>();
  TrainObserver observer;
  observer.on_step = [bar](int64_t epoch, int64_t done, int64_t steps) {
    if (done == 1) bar->Start(absl::StrCat("epoch ", epoch), steps);
    bar->Show(done, absl::StrCat(done, "/", steps));
  };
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
