#include "trainer/run/feature_match.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"

namespace khop {
namespace {

void Remark(std::string_view start, std::vector<std::string> names, FeatureMatch& match) {
  constexpr size_t kMaxShown = 8;
  if (names.empty()) return;
  const size_t hidden = names.size() - std::min(names.size(), kMaxShown);
  names.resize(names.size() - hidden);
  match.remarks.push_back(absl::StrCat(start, absl::StrJoin(names, ", "),
                                       hidden > 0 ? absl::StrCat(" and ", hidden, " more") : ""));
}

}  // namespace

absl::StatusOr<FeatureMatch> MatchFeatures(const std::vector<FeatureName>& model,
                                           const std::vector<FeatureName>& graph) {
  FeatureMatch match;
  if (model == graph) return match;
  std::map<FeatureName, int64_t> unclaimed;
  int64_t place = 0;
  for (const FeatureName& name : graph) unclaimed[name] = std::exchange(place, place + name.width);
  std::vector<std::string> absent;
  for (const FeatureName& name : model) {
    if (const auto found = unclaimed.extract(name)) {
      for (int64_t i = 0; i < name.width; ++i) match.places.push_back(found.mapped() + i);
      continue;
    }
    const bool is_category = name.kind == FeatureName::Kind::kCategory;
    const auto is_sibling = [&](const FeatureName& other) {
      return other.kind == name.kind && other.column == name.column;
    };
    if (name.kind == FeatureName::Kind::kNumbers ||
        (is_category && std::ranges::none_of(graph, is_sibling))) {
      return Refused("its model reads the ", is_category ? "categorical " : "", "column '",
                     name.column, "'", name.width > 1 ? absl::StrCat(" of ", name.width) : "",
                     ", which this graph's features lack; import it as for training");
    }
    match.places.push_back(FeatureMatch::kZero);
    if (is_category) absent.push_back(name.ToString());
  }
  std::vector<std::string> unknown;
  unknown.reserve(unclaimed.size());
  for (const auto& each : unclaimed) unknown.push_back(each.first.ToString());
  Remark("the model was not trained on these features, which are left out: ", unknown, match);
  Remark("no vertex of this graph has ", absent, match);
  return match;
}

}  // namespace khop
