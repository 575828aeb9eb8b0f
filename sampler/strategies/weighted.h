#pragma once

#include <bit>

#include "sampler/strategies/strategy.h"
#include "sampler/sum_tree.h"

namespace khop {

// By weight or by in-degree. A draw searches a list's running sums for a uniform point below the
// last. They are floats without a sign, so their bits compare as they do.
//
// Without replacement, a draw that repeats is made again. That is quick unless few edges hold most
// of the weight, so after some repeats a `SumTree` of the edges that are left takes over. Either
// way, each pick is in proportion to the weights that are left.
template <typename Word>
class DrawWeighted : public Picker<Word> {
 public:
  DrawWeighted(const SampleSpec& spec, const Table& edges)
      : spec_(spec),
        is_by_weight_(spec.strategy == Strategy::kWeight),
        sums_column_(edges.ColumnIndex(is_by_weight_ ? kWeightSumColumn : kDegreeSumColumn)),
        weights_column_(edges.ColumnIndex(kWeightColumn)) {}

  absl::Status Choose(const Tile<Word>& tile, Neighbours& out) {
    KHOP_RETURN_IF_ERROR(tile.adjacency.ReadBeside(sums_column_, tile.lists, sums_.data()));
    if (is_by_weight_ && !spec_.with_replacement) {
      KHOP_RETURN_IF_ERROR(tile.adjacency.ReadBeside(weights_column_, tile.lists, weights_.data()));
    }
    SearchFirstDraws(tile);
    const Search<int64_t>* found = searches_.data();
    const Word** picks = this->MakeRoom(tile, spec_);
    int64_t* const counts = out.counts.extend(tile.size());
    for (size_t i = 0; i < tile.size(); ++i) {
      Drawing drawing{i, tile.lists[i], picks};
      for (const Search<int64_t>& search : std::span(found, first_draws_[i])) Add(search, drawing);
      found += first_draws_[i];
      if (!spec_.with_replacement) Complete(drawing, tile);
      counts[i] = drawing.count;
      picks += drawing.count;
    }
    return this->ReadPicks(picks, out);
  }

 private:
  // Up to here, it is quick to compare a draw with all earlier ones.
  static constexpr size_t kMaxRedrawnFanout = 64;

  // The picks from the tile's list `i` so far.
  struct Drawing {
    size_t i;
    List<Word> list;
    const Word** picks;
    size_t count = 0;
  };

  double SumUpTo(size_t i, size_t end) const {
    return end == 0 ? 0 : std::bit_cast<double>(sums_[i][end - 1]);
  }
  // The sums of degrees are exact, but a tiny weight may not show in those of weights.
  double WeightOf(size_t i, size_t edge) const {
    return is_by_weight_ ? weights_[i][edge] : SumUpTo(i, edge + 1) - SumUpTo(i, edge);
  }
  Search<int64_t> SearchFor(size_t i, size_t degree, RandomStream& draws) const {
    return {sums_[i], degree - 1, std::bit_cast<int64_t>(draws.Unit() * SumUpTo(i, degree))};
  }

  void SearchFirstDraws(const Tile<Word>& tile) {
    const size_t fanout = spec_.fanout;
    for (size_t i = 0; i < tile.size(); ++i) {
      __builtin_prefetch(sums_[i] + std::max<size_t>(tile.lists[i].size(), 1) - 1);
    }
    searches_.clear();
    for (size_t i = 0; i < tile.size(); ++i) {
      const size_t degree = tile.lists[i].size();
      // Among few edges, most draws would repeat.
      const bool searches =
          spec_.with_replacement || (degree >= 2 * fanout && fanout <= kMaxRedrawnFanout);
      first_draws_[i] = searches && SumUpTo(i, degree) > 0 ? fanout : 0;
      if (first_draws_[i] == 0 && is_by_weight_ && !spec_.with_replacement) {
        __builtin_prefetch(weights_[i]);
      }
      RandomStream draws(tile.KeyOf(spec_.key, i));
      std::generate_n(searches_.extend(first_draws_[i]), first_draws_[i],
                      [&] { return SearchFor(i, degree, draws); });
    }
    SearchTogether<int64_t>(searches_);
  }

  void Add(const Search<int64_t>& found, Drawing& drawing) const {
    const Word* const pick = drawing.list.data() + (found.at - sums_[drawing.i]);
    bool repeats = false;
    if (!spec_.with_replacement) {
      for (size_t j = 0; j < drawing.count; ++j) repeats |= drawing.picks[j] == pick;
    }
    drawing.picks[drawing.count] = pick;
    drawing.count += repeats ? 0 : 1;
  }

  void Complete(Drawing& drawing, const Tile<Word>& tile) {
    const size_t fanout = spec_.fanout;
    const size_t i = drawing.i;
    const size_t degree = drawing.list.size();
    if (drawing.count == fanout) return;
    if (degree <= fanout) {
      for (size_t edge = 0; edge < degree; ++edge) {
        drawing.picks[drawing.count] = &drawing.list[edge];
        drawing.count += WeightOf(i, edge) > 0 ? 1 : 0;
      }
      return;
    }
    RandomStream draws(tile.KeyOf(spec_.key, i) + first_draws_[i] * kGoldenGamma);
    for (size_t tries = 2 * first_draws_[i]; tries > 0 && drawing.count < fanout; --tries) {
      Search<int64_t> search = SearchFor(i, degree, draws);
      SearchTogether<int64_t>({&search, 1});
      Add(search, drawing);
    }
    if (drawing.count == fanout) return;
    const std::span<double> left = tree_.Reset(degree);
    for (size_t edge = 0; edge < degree; ++edge) left[edge] = WeightOf(i, edge);
    for (size_t j = 0; j < drawing.count; ++j) left[drawing.picks[j] - drawing.list.data()] = 0;
    tree_.Build();
    while (drawing.count < fanout && !tree_.empty()) {
      drawing.picks[drawing.count++] = &drawing.list[tree_.Take(draws.Unit())];
    }
  }

  SampleSpec spec_;
  bool is_by_weight_;
  int sums_column_;
  int weights_column_;
  PerTile<const int64_t*> sums_;
  PerTile<const float*> weights_;
  // How many of `searches_` are each list's.
  PerTile<size_t> first_draws_;
  Buffer<Search<int64_t>> searches_;
  SumTree tree_;
};

}  // namespace khop
