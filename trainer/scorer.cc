#include "trainer/scorer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/buffer.h"

namespace khop {
namespace {

struct Areas {
  double auc = 0;
  double average_precision = 0;
};

// Equal scores share one threshold. None is NaN, and there are both positives and negatives.
template <typename Ranked>
Areas AreasOf(std::vector<Ranked>& ranking) {
  std::ranges::sort(ranking, std::greater(), &Ranked::score);
  Areas areas;
  double positives = 0;
  double negatives = 0;
  for (auto next = ranking.begin(); next != ranking.end();) {
    double new_positives = 0;
    double new_negatives = 0;
    for (const float score = next->score; next != ranking.end() && next->score == score; ++next) {
      (next->is_positive ? new_positives : new_negatives) += 1;
    }
    areas.auc += new_negatives * (positives + new_positives / 2);
    positives += new_positives;
    negatives += new_negatives;
    areas.average_precision += new_positives * positives / (positives + negatives);
  }
  return {areas.auc / positives / negatives, areas.average_precision / positives};
}

// log(p / (1 - p)) ranks as the probability does, and does not round to a tie near 0 or 1.
float LogOdds(std::span<const float> logits, size_t best, size_t column, double sum) {
  const double own = logits[column] - static_cast<double>(logits[best]);
  if (logits.size() == 2) return logits[column] - logits[1 - column];
  return static_cast<float>(own - std::log(column == best ? sum : 1 + sum - std::exp(own)));
}

}  // namespace

Scorer::Scorer(const Task& task, std::vector<Metric> metrics)
    : task_(task), metrics_(std::move(metrics)), counts_(task.outputs) {
  const auto ranks = [](Metric metric) {
    return metric == Metric::kAuc || metric == Metric::kAveragePrecision;
  };
  if (std::ranges::any_of(metrics_, ranks)) rankings_.resize(task.outputs);
}

void Scorer::Count(int64_t column, float score, bool is_predicted, bool is_positive) {
  Counts& counts = counts_[column];
  counts.labelled += 1;
  counts.positives += is_positive ? 1 : 0;
  counts.predicted += is_predicted ? 1 : 0;
  counts.hits += is_positive && is_predicted ? 1 : 0;
  if (!rankings_.empty()) rankings_[column].push_back({score, is_positive ? 1 : 0});
}

void Scorer::AddClasses(std::span<const float> logits, int32_t label) {
  const size_t best = std::ranges::max_element(logits) - logits.begin();
  double others = 0;
  for (size_t column = 0; column < logits.size() && !rankings_.empty(); ++column) {
    if (column != best) others += std::exp(logits[column] - static_cast<double>(logits[best]));
  }
  for (size_t column = 0; column < logits.size(); ++column) {
    const float score = rankings_.empty() ? 0 : LogOdds(logits, best, column, others);
    Count(column, score, column == best, column == label);
  }
}

void Scorer::Add(std::span<const float> outputs, std::span<const std::byte> labels) {
  const int64_t width = task_.outputs;
  if (task_.kind == TaskKind::kSingleLabel) {
    for (const int32_t label : ValuesOf<int32_t>(labels)) {
      if (label != kNoLabel) AddClasses(outputs.first(width), label);
      outputs = outputs.subspan(width);
    }
    return;
  }
  const std::span<const float> targets = ValuesOf<float>(labels);
  for (int64_t at = 0; at < targets.size(); ++at) {
    if (std::isnan(targets[at])) continue;
    Count(at % width, outputs[at], outputs[at] > 0, targets[at] > 0);
    counts_[at % width].squared_error +=
        std::pow(static_cast<double>(outputs[at]) - targets[at], 2);
  }
}

std::vector<int64_t> Scorer::JudgedColumns() const {
  if (task_.has_two_classes()) return {task_.positive};
  std::vector<int64_t> columns(task_.outputs);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

void Scorer::ScoreCounts(std::map<Metric, double>& scores) const {
  const auto total = [&](double Counts::* field) {
    return std::accumulate(counts_.begin(), counts_.end(), 0.0,
                           [&](double sum, const Counts& counts) { return sum + counts.*field; });
  };
  const double hits = total(&Counts::hits);
  const double positives = total(&Counts::positives);
  const double labelled = total(&Counts::labelled);
  scores[Metric::kRmse] = std::sqrt(total(&Counts::squared_error) / labelled);
  if (task_.kind != TaskKind::kSingleLabel) {
    const double claims = positives + total(&Counts::predicted);
    scores[Metric::kAccuracy] = 1 - (claims - 2 * hits) / labelled;
    scores[Metric::kF1] = 2 * hits / claims;
    return;
  }
  scores[Metric::kAccuracy] = hits / positives;
  double sum = 0;
  double columns = 0;
  for (const int64_t column : JudgedColumns()) {
    const Counts& counts = counts_[column];
    if (counts.positives + counts.predicted == 0) continue;
    sum += 2 * counts.hits / (counts.positives + counts.predicted);
    columns += 1;
  }
  scores[Metric::kF1] = sum / columns;
}

absl::Status Scorer::ScoreRankings(Group& group, std::map<Metric, double>& scores) {
  Areas sum;
  double columns = 0;
  for (const int64_t column : JudgedColumns()) {
    const Counts& counts = counts_[column];
    if (counts.positives == 0 || counts.positives == counts.labelled) continue;
    std::vector<Ranked>& ranking = rankings_[column];
    KHOP_ASSIGN_OR_RETURN(const auto parts,
                          group.Exchange({reinterpret_cast<const char*>(ranking.data()),
                                          ranking.size() * sizeof(Ranked)},
                                         "ranking the predictions"));
    const std::string all = absl::StrJoin(parts, "");
    ranking.resize(all.size() / sizeof(Ranked));
    std::memcpy(ranking.data(), all.data(), all.size());
    const Areas areas = AreasOf(ranking);
    sum = {sum.auc + areas.auc, sum.average_precision + areas.average_precision};
    columns += 1;
    ranking = std::vector<Ranked>();
  }
  scores[Metric::kAuc] = sum.auc / columns;
  scores[Metric::kAveragePrecision] = sum.average_precision / columns;
  return absl::OkStatus();
}

absl::StatusOr<std::map<Metric, double>> Scorer::Finish(Group& group) {
  KHOP_RETURN_IF_ERROR(group.SumFields(std::span(counts_), "evaluating"));
  std::map<Metric, double> scores;
  ScoreCounts(scores);
  if (!rankings_.empty()) KHOP_RETURN_IF_ERROR(ScoreRankings(group, scores));
  std::erase_if(scores, [&](const auto& score) {
    return std::isnan(score.second) || !std::ranges::contains(metrics_, score.first);
  });
  return scores;
}

}  // namespace khop
