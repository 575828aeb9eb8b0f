#include "trainer/scaling.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/cpu.h"
#include "trainer/features.h"
#include "trainer/sweep.h"

namespace khop {
namespace {

// Adam's steps suit features up to about this size, and about this far apart.
constexpr double kLargestRatio = 10;

// Over a column's values that are not NaN.
struct ColumnSums {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double nonzero = 0;
  double ones = 0;
  double squared_deviations = 0;

  double mean() const { return count == 0 ? 0 : sum / count; }
  // Zeros do not count, so that a rare word is as large as a common one.
  double size() const { return std::sqrt(squares / nonzero); }
  bool is_indicator() const { return nonzero == ones; }
};

class ColumnSurvey {
 public:
  ColumnSurvey(std::shared_ptr<const Client> client, const Column& column, Group& group)
      : client_(std::move(client)), column_(column), group_(group) {}

  absl::Status Measure() {
    KHOP_ASSIGN_OR_RETURN(sums_, Sum([](double value, int64_t /*column*/, ColumnSums& sums) {
                            sums.count += 1;
                            sums.sum += value;
                            sums.squares += value * value;
                            sums.nonzero += value != 0 ? 1 : 0;
                            sums.ones += value == 1 ? 1 : 0;
                          }));
    return absl::OkStatus();
  }

  // Of the smallest column and the largest, or two zeros.
  std::pair<double, double> SizeRange() const {
    std::vector<double> sizes;
    for (const ColumnSums& sums : sums_) {
      if (sums.nonzero > 0) sizes.push_back(sums.size());
    }
    if (sizes.empty()) return {0, 0};
    return {std::ranges::min(sizes), std::ranges::max(sizes)};
  }

  // A second pass, since the squares of a column far from zero drown its spread. Columns of 0 and 1
  // stay as they are: a rare 1 would become huge.
  absl::StatusOr<ColumnScaling> Fit() {
    KHOP_ASSIGN_OR_RETURN(const auto second,
                          Sum([&](double value, int64_t column, ColumnSums& sums) {
                            const double deviation = value - sums_[column].mean();
                            sums.squared_deviations += deviation * deviation;
                          }));
    ColumnScaling scaling;
    for (int64_t column = 0; column < column_.width; ++column) {
      const ColumnSums& sums = sums_[column];
      const auto deviation =
          static_cast<float>(std::sqrt(second[column].squared_deviations / sums.count));
      scaling.shifts.push_back(sums.is_indicator() ? 0 : static_cast<float>(sums.mean()));
      scaling.scales.push_back(sums.is_indicator() || deviation == 0 ? 1 : deviation);
    }
    return scaling;
  }

 private:
  template <typename Add>
  absl::StatusOr<std::vector<ColumnSums>> Sum(const Add& add) {
    std::vector<ColumnSums> sums(column_.width);
    Buffer<float> widened;
    const auto visit = [&](Batch& batch) {
      const std::span<const float> values = AsFloats(column_.type, batch.columns.front(), widened);
      for (const float* row = values.data(); row != values.data() + values.size();
           row += column_.width) {
        for (int64_t column = 0; column < column_.width; ++column) {
          if (!std::isnan(row[column])) add(row[column], column, sums[column]);
        }
      }
      return absl::OkStatus();
    };
    const auto sweep = [&]() -> absl::Status {
      Router router(client_);
      KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfSplit(router, 0, kTrainSplit));
      const Plan plan{.columns = {{.name = column_.name, .seeds_only = true}}};
      return Sweep(client_, std::move(seeds), SweepOptions(client_->schema(), plan, group_.ranks()),
                   visit);
    };
    constexpr std::string_view kPhase = "measuring the training vertices";
    KHOP_RETURN_IF_ERROR(group_.Agree(sweep(), kPhase));
    KHOP_RETURN_IF_ERROR(group_.SumFields(std::span(sums), kPhase));
    return sums;
  }

  std::shared_ptr<const Client> client_;
  const Column& column_;
  Group& group_;
  std::vector<ColumnSums> sums_;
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
    const auto [smallest, largest] = features.SizeRange();
    if (options.standardize == Standardize::kOn ||
        largest > kLargestRatio * std::min(smallest, 1.0)) {
      KHOP_ASSIGN_OR_RETURN(scaling.features, features.Fit());
      tell(absl::StrFormat("the features' columns have sizes from %.3g to %.3g, and are %s",
                           smallest, largest, kRemedy));
    }
  }
  if (task.kind == TaskKind::kRegression) {
    ColumnSurvey targets(client, vertices.GetColumn(kTargetsColumn), group);
    KHOP_RETURN_IF_ERROR(targets.Measure());
    KHOP_ASSIGN_OR_RETURN(scaling.targets, targets.Fit());
    tell(absl::StrCat("for the loss, though not for RMSE or predictions, the targets are ",
                      kRemedy));
  }
  return scaling;
}

}  // namespace khop
