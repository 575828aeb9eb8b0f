#include "client/group_deal.h"

#include <algorithm>

#include "client/value_checks.h"
#include "proto/limits.h"

namespace khop {
namespace {

size_t ShardOf(Row row, std::span<const int64_t> ends) {
  return std::ranges::upper_bound(ends, Number(row)) - ends.begin();
}

RowBounds RowsOf(size_t shard, std::span<const int64_t> ends) {
  return {shard == 0 ? 0 : ends[shard - 1], ends[shard]};
}

}  // namespace

void GroupDeal::Hand::Add(std::span<const Row> group, std::byte* result) {
  sizes.push_back(std::ssize(group));
  rows.append(group);
  results.push_back(result);
}

std::vector<std::vector<ReduceTask>> GroupDeal::Deal(const ReduceQuery& query, size_t width,
                                                     std::span<const int64_t> ends) {
  reduction_ = query.reduction;
  width_ = width;
  splits_.clear();
  parts_ = 0;
  shares_.resize(ends.size());
  for (Share& share : shares_) {
    share.places.clear();
    for (Hand* hand : {&share.whole, &share.parts}) {
      hand->sizes.clear();
      hand->rows.clear();
      hand->results.clear();
    }
  }
  const auto& [sizes, rows, results] = query.groups;
  for (size_t i = 0, begin = 0; i < sizes.size(); begin += sizes[i++]) {
    const std::span<const Row> group = rows.subspan(begin, sizes[i]);
    if (group.empty()) {
      std::fill_n(results[i], width * sizeof(float), std::byte{0});
    } else if (const size_t shard = ShardOf(group.front(), ends);
               group.size() <= MaxReducedRows(width) && AreWithin(group, RowsOf(shard, ends))) {
      shares_[shard].whole.Add(group, results[i]);
    } else {
      DealParts(group, results[i], ends);
    }
  }
  values_.resize(parts_ * width);
  std::vector<std::vector<ReduceTask>> tasks(ends.size());
  const ReduceSpec spec{query.column, query.reduction};
  for (size_t shard = 0; shard < ends.size(); ++shard) {
    Share& share = shares_[shard];
    std::ranges::transform(share.places, share.parts.results.begin(), [&](size_t place) {
      return reinterpret_cast<std::byte*>(&values_[place * width]);
    });
    const auto ask = [&](const ReduceSpec& how, const Hand& hand) {
      if (hand.sizes.empty()) return;
      tasks[shard].push_back({how, width, {hand.sizes, hand.rows, hand.results}});
    };
    ask(spec, share.whole);
    ask(SpecOfParts(spec), share.parts);
  }
  return tasks;
}

void GroupDeal::DealParts(std::span<const Row> group, std::byte* result,
                          std::span<const int64_t> ends) {
  // A list mostly ascends, so its rows come in runs.
  for (auto begin = group.begin(); begin != group.end();) {
    const size_t shard = ShardOf(*begin, ends);
    const auto end = std::find_if(begin, group.end(), [held = RowsOf(shard, ends)](Row row) {
      return Number(row) < held.begin || Number(row) >= held.end;
    });
    shares_[shard].rows.append({std::exchange(begin, end), end});
  }
  const size_t first = parts_;
  for (Share& share : shares_) {
    for (std::span<const Row> left = share.rows; !left.empty();) {
      const size_t size = std::min(left.size(), MaxReducedRows(width_));
      share.parts.Add(left.first(size), nullptr);
      share.places.push_back(parts_++);
      left = left.subspan(size);
    }
    share.rows.clear();
  }
  splits_.push_back({parts_ - first, std::ssize(group), reinterpret_cast<float*>(result)});
}

void GroupDeal::Join() {
  double* values = values_.data();
  for (const auto& [parts, rows, result] : splits_) {
    JoinParts(reduction_, {values, parts * width_}, rows, {result, width_});
    values += parts * width_;
  }
}

}  // namespace khop
