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
    if (found == metrics.scores.end()) return std::pair(false, -metrics.loss);
    return std::pair(true, metric == Metric::kRmse ? -found->second : found->second);
  });
}

}  // namespace khop
