#pragma once

#include "base/cpu.h"
#include "sampler/strategies/strategy.h"

// Strategies that take a run of each list.
namespace khop {

template <typename Word>
class TakeAll {
 public:
  static absl::Status Choose(const Tile<Word>& tile, Neighbours& out) {
    Copy(tile.lists, out.sources.extend(CountEdges<Word>(tile.lists, ~size_t{0}, out)));
    return absl::OkStatus();
  }

  static void AddEdgeRows(const Tile<Word>& tile, const int64_t* first_rows, Neighbours& out) {
    for (size_t i = 0; i < tile.size(); ++i) {
      int64_t next = first_rows[i];
      const size_t count = tile.lists[i].size();
      std::generate_n(out.edge_rows.extend(count), count, [&] { return Row{next++}; });
    }
  }

 private:
  KHOP_PER_CPU static void Copy(std::span<const List<Word>> lists, Vertex* sources) {
    constexpr size_t kListsAhead = 16;
    for (size_t i = 0; i < lists.size(); ++i) {
      const List<Word> ahead = lists[std::min(i + kListsAhead, lists.size() - 1)];
      Prefetch(ahead.data(), std::min<size_t>(ahead.size_bytes(), 8 * kCacheLineBytes));
      for (const Word source : lists[i]) *sources++ = static_cast<Vertex>(source);
    }
  }
};

template <typename Word>
class TakeLatest : public TakeAll<Word> {
 public:
  explicit TakeLatest(const SampleSpec& spec) : fanout_(spec.fanout) {}

  absl::Status Choose(const Tile<Word>& tile, Neighbours& out) const {
    for (List<Word>& list : tile.lists) list = list.last(std::min(list.size(), fanout_));
    return TakeAll<Word>::Choose(tile, out);
  }

 private:
  size_t fanout_;
};

}  // namespace khop
