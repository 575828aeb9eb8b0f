#pragma once

#include <algorithm>
#include <span>

#include "base/random.h"
#include "sampler/adjacency.h"
#include "sampler/neighbours.h"

// A strategy is a class with two members, which the loop in neighbours.cc calls for each tile:
//
//   absl::Status Choose(const Tile<Word>& tile, Neighbours& out);
//   void AddEdgeRows(const Tile<Word>& tile, const int64_t* first_rows, Neighbours& out) const;
//
// The first appends counts and sources. The second may follow, given the row of each list's first
// edge. `TakeAll` and `Picker` each supply it.
namespace khop {

template <typename Word>
using List = std::span<const Word>;

// Up to `kTileVertices` vertices, and the edges to choose from.
template <typename Word>
struct Tile {
  const Adjacency<Word>& adjacency;
  std::span<const Vertex> vertices;
  PerVertex each;
  // A strategy may narrow them.
  std::span<List<Word>> lists;

  size_t size() const { return lists.size(); }
  uint64_t InContext(uint64_t key, size_t i) const {
    return each.contexts.empty() ? key : Derive(key, each.contexts[i]);
  }
  uint64_t KeyOf(uint64_t key, size_t i) const { return InContext(Derive(key, vertices[i]), i); }
};

// Appends how many edges each list gives, and returns their sum.
template <typename Word>
size_t CountEdges(std::span<const List<Word>> lists, size_t limit, Neighbours& out) {
  int64_t* counts = out.counts.extend(lists.size());
  size_t total = 0;
  for (const List<Word> list : lists) total += * counts++ = std::min(list.size(), limit);
  return total;
}

// For strategies that pick single edges. They find the address of every pick before any is read, so
// that the reads wait for memory together.
template <typename Word>
class Picker {
 public:
  void AddEdgeRows(const Tile<Word>& tile, const int64_t* first_rows, Neighbours& out) const {
    const Word* const* pick = picks_.data();
    const std::span<const int64_t> counts = std::span(out.counts).last(tile.size());
    for (size_t i = 0; i < tile.size(); ++i) {
      std::generate_n(out.edge_rows.extend(counts[i]), counts[i],
                      [&] { return Row{first_rows[i] + (*pick++ - tile.lists[i].data())}; });
    }
  }

 protected:
  static constexpr size_t kPicksAhead = 128;

  // Returns room for so many picks and `kPicksAhead` more.
  const Word** MakeRoom(size_t picks) {
    picks_.resize(picks + kPicksAhead);
    return picks_.data();
  }
  const Word** MakeRoom(const Tile<Word>& tile, const SampleSpec& spec) {
    size_t most = 0;
    for (const List<Word> list : tile.lists) most += spec.MostEdges(list.size());
    return MakeRoom(most);
  }

  // Appends the sources of the picks before `end`.
  absl::Status ReadPicks(const Word** end, Neighbours& out) const {
    const Word* const* const picks = picks_.data();
    const size_t total = end - picks;
    std::fill_n(end, kPicksAhead, total == 0 ? nullptr : picks[0]);
    Vertex* const sources = out.sources.extend(total);
    for (size_t i = 0; i < std::min(total, kPicksAhead); ++i) __builtin_prefetch(picks[i]);
    for (size_t i = 0; i < total; ++i) {
      __builtin_prefetch(picks[i + kPicksAhead]);
      sources[i] = static_cast<Vertex>(*picks[i]);
    }
    return absl::OkStatus();
  }

 private:
  Buffer<const Word*> picks_;
};

}  // namespace khop
