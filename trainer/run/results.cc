#include "trainer/run/results.h"

#include <algorithm>

namespace khop {

std::vector<std::pair<std::string, double>> Metrics::Named() const {
  std::vector<std::pair<std::string, double>> named = {{"loss", loss}};
  for (const auto& [metric, score] : scores) named.emplace_back(Spell(metric), score);
  return named;
}

const EpochReport& BestOf(std::span<const EpochReport> history, Metric metric) {
  if (!history.back().validation) return history.back();
  return *std::ranges::max_element(history, {}, [metric](const EpochReport& report) {
    const Metrics& metrics = report.validation.value();
    const auto found = metrics.scores.find(metric);
    const double score = found == metrics.scores.end() ? 0 : found->second;
    return std::pair(metric == Metric::kRmse ? -score : score, -metrics.loss);
  });
}

}  // namespace khop
