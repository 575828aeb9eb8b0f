#include "ingest/columns/names.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "ingest/tables/parse.h"

namespace khop {

int32_t Names::Add(std::string_view name) {
  const auto [entry, is_new] = codes_.try_emplace(name, names_.size());
  if (is_new) names_.emplace_back(name);
  return entry->second;
}

std::vector<int32_t> Names::Ranks() const {
  std::vector<std::tuple<double, std::string_view, int32_t>> order;
  for (const std::string& name : names_) {
    double value = 0;
    if (!ParseReal(name, false, value) || std::isnan(value)) value = INFINITY;
    order.emplace_back(value, name, order.size());
  }
  std::ranges::sort(order);
  std::vector<int32_t> ranks(size());
  for (int32_t rank = 0; rank < ranks.size(); ++rank) ranks[std::get<int32_t>(order[rank])] = rank;
  return ranks;
}

}  // namespace khop
