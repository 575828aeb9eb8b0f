#pragma once

#include "base/cpu.h"
#include "sampler/strategies/strategy.h"

namespace khop {

template <typename Word>
class TakeFromPartner : public Picker<Word> {
 public:
  explicit TakeFromPartner(const SampleSpec& spec) : spec_(spec) {}

  absl::Status Choose(const Tile<Word>& tile, Neighbours& out) {
    if (tile.each.partners.empty()) return Invalid("the vertices lack their partners");
    if (tile.adjacency.ascends_by_source()) {
      Narrow(tile);
    } else {
      DropStrangers(tile.lists, tile.each.partners.data());
    }
    const Word** picks = this->MakeRoom(tile, spec_);
    int64_t* const counts = out.counts.extend(tile.size());
    for (size_t i = 0; i < tile.size(); ++i) {
      const List<Word> list = tile.lists[i];
      const auto is_partner = [&](Word source) {
        return static_cast<Vertex>(source) == tile.each.partners[i];
      };
      counts[i] = 0;
      for (auto at = list.begin(); counts[i] < spec_.fanout; ++counts[i], ++at) {
        at = std::find_if(at, list.end(), is_partner);
        if (at == list.end()) break;
        *picks++ = &*at;
      }
    }
    return this->ReadPicks(picks, out);
  }

 private:
  // Empties the lists that lack their partner, which are most, without a branch for each edge.
  KHOP_PER_CPU static void DropStrangers(std::span<List<Word>> lists, const Vertex* partners) {
    constexpr size_t kListsAhead = 8;
    for (size_t i = 0; i < lists.size(); ++i) {
      const List<Word> ahead = lists[std::min(i + kListsAhead, lists.size() - 1)];
      Prefetch(ahead.data(), std::min<size_t>(ahead.size_bytes(), 8 * kCacheLineBytes));
      const auto partner = static_cast<Word>(partners[i]);
      Word found = 0;
      for (const Word source : lists[i]) found |= -static_cast<Word>(source == partner);
      if (found == 0) lists[i] = lists[i].first(0);
    }
  }

  // Leaves of each list the last edges whose sources do not exceed the partner.
  void Narrow(const Tile<Word>& tile) const {
    static constexpr Word kSpare{};
    PerTile<Search<Word>> searches;
    for (size_t i = 0; i < tile.size(); ++i) {
      const List<Word> list = tile.lists[i];
      searches[i] = {list.empty() ? &kSpare : list.data(), list.size(),
                     static_cast<Word>(tile.each.partners[i])};
    }
    SearchTogether<Word>({searches.data(), tile.size()});
    for (size_t i = 0; i < tile.size(); ++i) {
      List<Word>& list = tile.lists[i];
      const size_t end = list.empty() ? 0 : searches[i].at - list.data();
      list = list.first(end).last(spec_.MostEdges(end));
    }
  }

  SampleSpec spec_;
};

}  // namespace khop
