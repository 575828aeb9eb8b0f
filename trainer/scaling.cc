#include "trainer/scaling.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/cpu.h"
#include "trainer/features.h"
#include "trainer/sweep.h"

namespace khop {
namespace {

// Adam's steps suit features of about size 1, and about this far from that and from each other.
constexpr double kLargestRatio = 10;
// Long rows of unit length have values down to about this.
constexpr double kSmallestSize = 0.01;

// Over a column's values that are not NaN, less some centre.
struct Sums {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double nonzero = 0;
  double ones = 0;

  // Zeros do not count, so that a rare word is as large as a common one.
  double size() const { return nonzero == 0 ? 0 : std::sqrt(squares / nonzero); }
};

struct ColumnFit {
  double mean = 0;
  // Around the mean.
  double spread = 0;
  double size = 0;
  bool is_indicator = false;
};

class ColumnSurvey {
 public:
  ColumnSurvey(std::shared_ptr<const Client> client, const Column& column, Group& group)
      : client_(std::move(client)), column_(column), group_(group), fits_(column.width) {}

  // The spread takes a second pass, since the squares of a column far from zero would drown it.
  absl::Status Measure() {
    KHOP_ASSIGN_OR_RETURN(const auto plain, SumAroundMeans(Scope::kTraining));
    for (size_t i = 0; i < fits_.size(); ++i) {
      fits_[i] = {.mean = plain[i].sum / std::max(plain[i].count, 1.0),
                  .size = plain[i].size(),
                  .is_indicator = plain[i].nonzero == plain[i].ones};
    }
    KHOP_ASSIGN_OR_RETURN(const auto centred, SumAroundMeans(Scope::kTraining));
    for (size_t i = 0; i < fits_.size(); ++i) {
      fits_[i].spread = std::sqrt(centred[i].squares / std::max(centred[i].count, 1.0));
    }
    return absl::OkStatus();
  }

  // A feature that is constant on the training vertices can still reach the model, from their
  // neighbours or in a prediction. It takes its scale from the vertices where it differs.
  absl::Status MeasureConstantsElsewhere() {
    if (!std::ranges::contains(fits_, 0, &ColumnFit::spread)) return absl::OkStatus();
    KHOP_ASSIGN_OR_RETURN(const auto all, SumAroundMeans(Scope::kAllVertices));
    for (size_t i = 0; i < fits_.size(); ++i) {
      ColumnFit& fit = fits_[i];
      if (fit.spread > 0) continue;
      fit.spread = all[i].size();
      fit.size = std::max(fit.size, fit.spread);
      fit.is_indicator = fit.is_indicator && (fit.spread == 0 || fit.spread == 1);
    }
    return absl::OkStatus();
  }

  // Why the columns should be standardised, or nothing.
  std::string Fault() const {
    std::vector<double> sizes;
    for (const ColumnFit& fit : fits_) {
      if (fit.size > 0) sizes.push_back(fit.size);
    }
    if (sizes.empty()) return "";
    const auto [smallest, largest] = std::ranges::minmax(sizes);
    if (largest > kLargestRatio * std::min(smallest, 1.0) || largest < kSmallestSize) {
      return absl::StrFormat("have sizes from %.3g to %.3g", smallest, largest);
    }
    for (const ColumnFit& fit : fits_) {
      if (fit.is_indicator || fit.spread == 0 || std::abs(fit.mean) <= kLargestRatio * fit.spread)
        continue;
      return absl::StrFormat("include one of %.3g give or take %.3g", fit.mean, fit.spread);
    }
    return "";
  }

  // Columns of 0 and 1 stay as they are: a rare 1 would become huge.
  ColumnScaling Fit() const {
    ColumnScaling scaling;
    for (const ColumnFit& fit : fits_) {
      const auto spread = static_cast<float>(fit.spread);
      scaling.shifts.push_back(fit.is_indicator ? 0 : static_cast<float>(fit.mean));
      scaling.scales.push_back(fit.is_indicator || spread == 0 ? 1 : spread);
    }
    return scaling;
  }

 private:
  absl::StatusOr<std::vector<Sums>> SumAroundMeans(Scope scope) {
    std::vector<Sums> totals(column_.width);
    Buffer<float> widened;
    const auto add = [&](std::span<std::byte> stored) {
      const std::span<const float> values = AsFloats(column_.type, stored, widened);
      for (size_t row = 0; row < values.size(); row += totals.size()) {
        for (size_t i = 0; i < totals.size(); ++i) {
          const double value = values[row + i] - fits_[i].mean;
          if (std::isnan(value)) continue;
          Sums& sums = totals[i];
          sums = {sums.count + 1, sums.sum + value, sums.squares + value * value,
                  sums.nonzero + (value != 0 ? 1 : 0), sums.ones + (value == 1 ? 1 : 0)};
        }
      }
    };
    KHOP_RETURN_IF_ERROR(SweepColumn(client_, column_.name, scope, group_, add));
    KHOP_RETURN_IF_ERROR(group_.SumFields(std::span(totals), "measuring the columns"));
    return totals;
  }

  std::shared_ptr<const Client> client_;
  const Column& column_;
  Group& group_;
  std::vector<ColumnFit> fits_;
};

}  // namespace

KHOP_PER_CPU void ColumnScaling::Apply(std::span<float> values) const {
  const size_t width = shifts.size();
  for (size_t row = 0; row < values.size() && width > 0; row += width) {
    for (size_t i = 0; i < width; ++i) values[row + i] = (values[row + i] - shifts[i]) / scales[i];
  }
}

void ColumnScaling::Undo(std::span<float> values) const {
  const size_t width = shifts.size();
  for (size_t row = 0; row < values.size() && width > 0; row += width) {
    for (size_t i = 0; i < width; ++i) values[row + i] = values[row + i] * scales[i] + shifts[i];
  }
}

absl::StatusOr<Scaling> FitScaling(const std::shared_ptr<const Client>& client,
                                   const TrainOptions& options, const Task& task, Group& group,
                                   absl::FunctionRef<void(std::string_view)> tell) {
  Scaling scaling;
  if (options.standardize == Standardize::kOff) return scaling;
  const Table& vertices = client->schema().VerticesOf(0);
  constexpr std::string_view kRemedy =
      "standardised over the training vertices; --standardize off keeps them as they are";
  if (!options.model.normalize_features) {
    ColumnSurvey features(client, vertices.GetColumn(kFeaturesColumn), group);
    KHOP_RETURN_IF_ERROR(features.Measure());
    KHOP_RETURN_IF_ERROR(features.MeasureConstantsElsewhere());
    const std::string fault = features.Fault();
    if (options.standardize == Standardize::kOn || !fault.empty()) {
      scaling.features = features.Fit();
      tell(
          absl::StrCat("the features ", fault, fault.empty() ? "" : ", so they ", "are ", kRemedy));
    }
  }
  if (task.kind == TaskKind::kRegression) {
    ColumnSurvey targets(client, vertices.GetColumn(kTargetsColumn), group);
    KHOP_RETURN_IF_ERROR(targets.Measure());
    scaling.targets = targets.Fit();
    tell(absl::StrCat("for the loss, though not for RMSE or predictions, the targets are ",
                      kRemedy));
  }
  return scaling;
}

}  // namespace khop
