#include "sampler/neighbours.h"

#include <algorithm>
#include <array>

#include "base/cpu.h"
#include "base/random.h"
#include "sampler/adjacency.h"
#include "sampler/floyd.h"

namespace khop {
namespace {

template <typename Word>
using List = std::span<const Word>;

// Appends how many edges each list gives, and returns their sum.
template <typename Word>
size_t CountEdges(std::span<const List<Word>> lists, size_t limit, Neighbours& out) {
  int64_t* counts = out.counts.extend(lists.size());
  size_t total = 0;
  for (const List<Word> list : lists) total += * counts++ = std::min(list.size(), limit);
  return total;
}

// A strategy's `Choose` appends its choice from each list of a tile to `out`. `AddEdgeRows` may
// follow, given the row of each list's first edge.
template <typename Word>
class TakeAll {
 public:
  KHOP_PER_CPU static void Choose(const Vertex* /*tile*/, std::span<const List<Word>> lists,
                                  Neighbours& out) {
    constexpr size_t kListsAhead = 16;
    Vertex* sources = out.sources.extend(CountEdges(lists, ~size_t{0}, out));
    for (size_t i = 0; i < lists.size(); ++i) {
      const List<Word> ahead = lists[std::min(i + kListsAhead, lists.size() - 1)];
      Prefetch(ahead.data(), std::min<size_t>(ahead.size_bytes(), 8 * kCacheLineBytes));
      for (const Word source : lists[i]) *sources++ = static_cast<Vertex>(source);
    }
  }

  static void AddEdgeRows(std::span<const List<Word>> lists, const int64_t* first_rows,
                          Neighbours& out) {
    for (size_t i = 0; i < lists.size(); ++i) {
      int64_t next = first_rows[i];
      std::generate_n(out.edge_rows.extend(lists[i].size()), lists[i].size(),
                      [&] { return Row{next++}; });
    }
  }
};

// Finds the address of every pick before it reads any, so that the reads wait for memory together.
template <typename Word>
class DrawUniform {
 public:
  explicit DrawUniform(const SampleSpec& spec) : fanout_(spec.fanout), key_(spec.key) {}

  void Choose(const Vertex* tile, std::span<const List<Word>> lists, Neighbours& out) {
    constexpr size_t kPicksAhead = 128;
    const size_t total = CountEdges(lists, fanout_, out);
    picks_.resize(total + kPicksAhead);
    PickFronts(tile, lists);
    if (sizeof(Word) == sizeof(uint32_t) && fanout_ <= kMaxLockstepFanout) {
      RedrawInLockstep(lists);
    } else {
      RedrawOneByOne(lists);
    }
    const Word** const picks = picks_.data();
    std::fill_n(picks + total, kPicksAhead, lists.front().data());
    Vertex* const sources = out.sources.extend(total);
    for (size_t i = 0; i < std::min(total, kPicksAhead); ++i) __builtin_prefetch(picks[i]);
    for (size_t i = 0; i < total; ++i) {
      __builtin_prefetch(picks[i + kPicksAhead]);
      sources[i] = static_cast<Vertex>(*picks[i]);
    }
  }

  void AddEdgeRows(std::span<const List<Word>> lists, const int64_t* first_rows,
                   Neighbours& out) const {
    const Word* const* pick = picks_.data();
    for (size_t i = 0; i < lists.size(); ++i) {
      const size_t count = std::min(lists[i].size(), fanout_);
      std::generate_n(out.edge_rows.extend(count), count,
                      [&] { return Row{first_rows[i] + (*pick++ - lists[i].data())}; });
    }
  }

 private:
  // A list that is longer than the fanout, and where its picks start.
  struct LongList {
    size_t list;
    const Word** picks;
  };

  // Picks each list's first edges, which is all of a short list, and notes the long ones.
  KHOP_PER_CPU void PickFronts(const Vertex* tile, std::span<const List<Word>> lists) {
    // Whole blocks, which the next list overwrites, spare a mispredicted branch per list.
    constexpr size_t kBlock = 8;
    using Addresses [[gnu::vector_size(kBlock / 2 * sizeof(uintptr_t))]] = uintptr_t;
    constexpr Addresses kSteps = {0, sizeof(Word), 2 * sizeof(Word), 3 * sizeof(Word)};
    const size_t fanout = fanout_;
    const Word** picks = picks_.data();
    size_t longs = 0;
    for (size_t i = 0; i < lists.size(); ++i) {
      const size_t count = std::min(lists[i].size(), fanout);
      const auto first = reinterpret_cast<uintptr_t>(lists[i].data());
      for (size_t at = 0; at == 0 || at < count; at += kBlock) {
        const Addresses front = kSteps + (first + at * sizeof(Word));
        const Addresses back = front + kBlock / 2 * sizeof(Word);
        std::memcpy(static_cast<void*>(picks + at), &front, sizeof(front));
        std::memcpy(static_cast<void*>(picks + at + kBlock / 2), &back, sizeof(back));
      }
      longs_[longs] = {i, picks};
      keys_[longs] = Number(tile[i]);
      sizes_[longs] = static_cast<uint32_t>(lists[i].size());
      longs += lists[i].size() > fanout ? 1 : 0;
      picks += count;
    }
    for (size_t i = 0; i < longs; ++i) keys_[i] = Derive(key_, keys_[i]);
    long_count_ = longs;
  }

  void RedrawInLockstep(std::span<const List<Word>> lists) {
    const size_t count = long_count_;
    const size_t fanout = fanout_;
    if (fanout == 0) return;
    narrow_indices_.resize(count * fanout);
    DrawInLockstep({keys_.data(), count}, sizes_.data(), fanout, narrow_indices_.data());
    for (size_t v = 0; v < count; ++v) {
      const auto [list, picks] = longs_[v];
      const Word* const first = lists[list].data();
      const uint32_t* const indices = narrow_indices_.data() + v;
      for (size_t i = 0; i < fanout; ++i) picks[i] = first + indices[i * count];
    }
  }

  void RedrawOneByOne(std::span<const List<Word>> lists) {
    for (size_t v = 0; v < long_count_; ++v) {
      const auto [list, picks] = longs_[v];
      wide_indices_.resize(fanout_);
      large_draw_.Draw(keys_[v], lists[list].size(), wide_indices_);
      for (size_t i = 0; i < fanout_; ++i) picks[i] = &lists[list][wide_indices_[i]];
    }
  }

  size_t fanout_;
  uint64_t key_;
  Buffer<const Word*> picks_;
  // Of the tile's long lists.
  size_t long_count_ = 0;
  std::array<LongList, kTileVertices> longs_;
  std::array<uint64_t, kTileVertices> keys_;
  std::array<uint32_t, kTileVertices> sizes_;
  Buffer<uint32_t> narrow_indices_;
  Buffer<uint64_t> wide_indices_;
  LargeDraw large_draw_;
};

// Out of line, so that it takes no registers from the draws.
template <typename Word, typename Strategy>
[[gnu::noinline]] void AddEdgeRows(Adjacency<Word>& adjacency, const Strategy& strategy,
                                   std::span<const Vertex> tile, const List<Word>* lists,
                                   Neighbours& out) {
  std::array<int64_t, kTileVertices> first_rows;
  adjacency.FindFirstRows(tile, lists, first_rows.data());
  strategy.AddEdgeRows({lists, tile.size()}, first_rows.data(), out);
}

constexpr size_t kAnyEdges = ~size_t{0};

// How many of the first lists fit into `room`, which shrinks by their edges.
template <typename Word>
size_t CountFitting(std::span<const List<Word>> lists, size_t limit, size_t& room) {
  for (size_t i = 0; i < lists.size(); ++i) {
    const size_t edges = std::min(lists[i].size(), limit);
    if (edges > room) return i;
    room -= edges;
  }
  return lists.size();
}

template <typename Word, typename Strategy>
absl::StatusOr<size_t> SampleTiles(Adjacency<Word>& adjacency, Strategy strategy,
                                   const SampleSpec& spec, std::span<const Vertex> vertices,
                                   size_t room, Neighbours& out) {
  std::array<List<Word>, kTileVertices> lists;
  size_t done = 0;
  while (done < vertices.size()) {
    const size_t read = std::min(vertices.size() - done, lists.size());
    std::span<const Vertex> tile = vertices.subspan(done, read);
    KHOP_RETURN_IF_ERROR(adjacency.Read(tile, lists.data()));
    if (room != kAnyEdges) {
      tile = tile.first(CountFitting<Word>({lists.data(), read}, EdgeLimitOf(spec.fanout), room));
      if (tile.empty()) break;
    }
    strategy.Choose(tile.data(), {lists.data(), tile.size()}, out);
    if (spec.with_edge_rows) AddEdgeRows(adjacency, strategy, tile, lists.data(), out);
    done += tile.size();
    if (tile.size() < read) break;
  }
  return done;
}

template <typename Word>
absl::StatusOr<size_t> Sample(const StoredGraph& graph, const SampleSpec& spec,
                              std::span<const Vertex> vertices, size_t room, Neighbours& out) {
  Adjacency<Word> adjacency(graph, graph.schema().relations[spec.relation]);
  return spec.fanout == kAllNeighbours
             ? SampleTiles(adjacency, TakeAll<Word>(), spec, vertices, room, out)
             : SampleTiles(adjacency, DrawUniform<Word>(spec), spec, vertices, room, out);
}

}  // namespace

absl::Status CheckSpec(const Schema& schema, const SampleSpec& spec) {
  if (spec.relation < 0 || spec.relation >= schema.relations.size()) {
    return Invalid("the graph has no relation number ", spec.relation);
  }
  if (spec.fanout < kAllNeighbours) {
    return Invalid("the fanout ", spec.fanout, " is neither a count nor -1 for all");
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> SampleWithin(const StoredGraph& graph, const SampleSpec& spec,
                                    std::span<const Vertex> vertices, size_t max_edges,
                                    Neighbours& out) {
  const Schema& schema = graph.schema();
  KHOP_RETURN_IF_ERROR(CheckSpec(schema, spec));
  return schema.IsNarrow(schema.relations[spec.relation])
             ? Sample<uint32_t>(graph, spec, vertices, max_edges, out)
             : Sample<uint64_t>(graph, spec, vertices, max_edges, out);
}

absl::Status SampleNeighbours(const StoredGraph& graph, const SampleSpec& spec,
                              std::span<const Vertex> vertices, Neighbours& out) {
  return SampleWithin(graph, spec, vertices, kAnyEdges, out).status();
}

}  // namespace khop
