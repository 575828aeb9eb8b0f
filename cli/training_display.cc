#include "cli/training_display.h"

#include "absl/strings/str_format.h"
#include "cli/command.h"

namespace khop {
namespace {

std::string Format(std::string text, const Metrics& metrics) {
  for (const auto& [name, value] : metrics.Named()) {
    absl::StrAppendFormat(&text, " %s %.4f", name, value);
  }
  return text;
}

}  // namespace

void TrainingDisplay::OnRemark(std::string_view line) {
  bar_.Erase();
  Tell(line);
}

void TrainingDisplay::OnStep(int64_t epoch, int64_t done, int64_t steps_per_epoch) {
  if (std::exchange(shown_epoch_, epoch) != epoch) {
    skipped_ = done - 1;
    bar_.Start(absl::StrCat("epoch ", epoch), steps_per_epoch - skipped_);
  }
  bar_.Show(done - skipped_, absl::StrCat(done, "/", steps_per_epoch));
}

void TrainingDisplay::OnEpoch(const EpochReport& report) {
  bar_.Erase();
  const StepTimes& times = report.times;
  const double percent = 100 / times.total();
  Print(absl::StrFormat(
      "epoch %*d/%d  %s%s  %.2f s (wait %.0f%% compute %.0f%% sync %.0f%%)\n",
      absl::StrCat(epochs_).size(), report.epoch, epochs_, Format("train", report.train),
      report.validation ? Format("  val", *report.validation) : "", report.seconds,
      times.waiting * percent, times.computing * percent, times.synchronizing * percent));
}

std::string FormatResult(const TrainResult& result) {
  std::string text;
  if (result.stopped_early) {
    absl::StrAppend(&text, "stopped early, after epoch ", result.epochs, "\n");
  }
  if (result.validation) {
    const bool is_defined = result.validation->scores.contains(result.metric);
    absl::StrAppend(&text, "best epoch ", result.best_epoch, "  ",
                    Format("val", *result.validation), "  (by ",
                    is_defined ? Spell(result.metric) : "loss", ")\n");
  }
  if (result.test) absl::StrAppend(&text, Format("test", *result.test), "\n");
  return absl::StrCat(text, "saved weights.pt and result.json in ", result.folder.native(), "\n");
}

}  // namespace khop
