#include "ingest/aliases.h"

#include <algorithm>
#include <cmath>

#include "absl/numeric/int128.h"

namespace khop {
namespace {

// Each vertex has a slot that holds `Alias::kAlways`, and a share of what all the slots hold. The
// shares are integers that add up exactly, so rounding leaves no slot to be filled by a guess.
class Shares {
 public:
  Shares(std::span<const float> weights, std::span<const InputRow> rows)
      : weights_(weights), rows_(rows) {
    heaviest_ = std::ranges::max_element(weights) - weights.begin();
    // In fixed point, where 2^31 weights add up without drift or overflow.
    const double to_fixed = std::ldexp(1.0, 90 - std::ilogb(weights[heaviest_]));
    absl::int128 total = 0;
    for (const float weight : weights) total += absl::int128(weight * to_fixed);
    const absl::int128 all_slots = absl::int128(weights.size()) * Alias::kAlways;
    scale_ = static_cast<double>(all_slots) / static_cast<double>(total) * to_fixed;
    remainder_ = all_slots;
    for (const float weight : weights) remainder_ -= Rounded(weight);
  }

  absl::int128 Of(int64_t vertex) const {
    const InputRow row = rows_[vertex];
    return Rounded(weights_[row]) + (row == heaviest_ ? remainder_ : 0);
  }

  // The first vertex from `vertex` on whose share fills a slot. There must be one.
  int64_t NextHeavy(int64_t vertex) const {
    while (Of(vertex) < Alias::kAlways) ++vertex;
    return vertex;
  }

 private:
  absl::int128 Rounded(float weight) const { return absl::int128(std::ceil(weight * scale_)); }

  std::span<const float> weights_;
  std::span<const InputRow> rows_;
  double scale_ = 0;
  // The row that takes the remainder, since that changes its share least.
  InputRow heaviest_ = 0;
  absl::int128 remainder_ = 0;
};

}  // namespace

Array<Alias> BuildAliases(std::span<const float> weights, std::span<const InputRow> rows) {
  if (std::ranges::any_of(weights, IsUnfitWeight) ||
      std::ranges::all_of(weights, [](float weight) { return weight == 0; })) {
    return {};
  }
  const Shares shares(weights, rows);
  Array<Alias> aliases(rows.size());
  for (int64_t vertex = 0; vertex < std::ssize(rows); ++vertex)
    aliases[vertex] = {.other = Vertex{vertex}};
  // One sweep without work lists: a heavy vertex tops up the light ones until it is light itself,
  // and the next heavy one then tops it up.
  int64_t heavy = shares.NextHeavy(0);
  absl::int128 left = shares.Of(heavy);
  const auto top_up = [&](int64_t vertex, absl::int128 share) {
    aliases[vertex] = {static_cast<int64_t>(share), Vertex{heavy}};
    left -= Alias::kAlways - share;
  };
  for (int64_t vertex = 0; vertex < std::ssize(rows); ++vertex) {
    if (const absl::int128 share = shares.Of(vertex); share < Alias::kAlways) top_up(vertex, share);
    while (left < Alias::kAlways) {
      const int64_t spent = std::exchange(heavy, shares.NextHeavy(heavy + 1));
      top_up(spent, std::exchange(left, shares.Of(heavy)));
    }
  }
  return aliases;
}

}  // namespace khop
