#include "sampler/neighbours.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "base/random.h"
#include "sampler/adjacency.h"

namespace khop {
namespace {

// A strategy appends its choice from each list of a tile to `out`.
template <typename Word>
class TakeAll {
 public:
  void Choose(std::span<const Vertex> tile, const std::span<const Word>* lists, Neighbours& out) {
    int64_t* const counts = out.counts.extend(tile.size());
    size_t total = 0;
    for (size_t i = 0; i < tile.size(); ++i) {
      __builtin_prefetch(lists[i].data());
      counts[i] = lists[i].size();
      total += lists[i].size();
    }
    Vertex* sources = out.sources.extend(total);
    for (size_t i = 0; i < tile.size(); ++i) {
      sources = std::ranges::transform(lists[i], sources, [](Word word) {
                  return static_cast<Vertex>(word);
                }).out;
    }
  }
};

// Floyd's algorithm: for each j of the last `fanout` indices, draw from [0, j], and take j itself
// if the draw is taken already. All addresses are drawn and prefetched before any is read.
template <typename Word>
class DrawUniform {
 public:
  explicit DrawUniform(const SampleSpec& spec) : fanout_(spec.fanout), key_(spec.key) {}

  void Choose(std::span<const Vertex> tile, const std::span<const Word>* lists, Neighbours& out) {
    int64_t* const counts = out.counts.extend(tile.size());
    size_t total = 0;
    for (size_t i = 0; i < tile.size(); ++i) {
      counts[i] = std::min(lists[i].size(), fanout_);
      total += counts[i];
    }
    picks_.resize(total);
    const Word** picks = picks_.data();
    for (size_t i = 0; i < tile.size(); picks += counts[i++]) {
      const RandomStream random(Derive(key_, tile[i]));
      if (lists[i].size() <= fanout_) {
        __builtin_prefetch(lists[i].data());
        for (size_t j = 0; j < lists[i].size(); ++j) picks[j] = &lists[i][j];
      } else if (fanout_ <= kMaxScanned) {
        Draw(lists[i], random, picks, [picks](const Word* pick, size_t taken) {
          bool found = false;
          for (size_t j = 0; j < taken; ++j) found |= picks[j] == pick;
          return found;
        });
      } else {
        taken_.clear();
        Draw(lists[i], random, picks, [this, picks](const Word* pick, size_t taken) {
          if (taken > 0) taken_.insert(picks[taken - 1]);
          return taken_.contains(pick);
        });
      }
    }
    std::ranges::transform(picks_, out.sources.extend(total),
                           [](const Word* pick) { return static_cast<Vertex>(*pick); });
  }

 private:
  // Up to here, scanning the earlier picks is quicker than hashing them.
  static constexpr size_t kMaxScanned = 64;

  template <typename IsTaken>
  void Draw(std::span<const Word> list, RandomStream random, const Word** picks,
            IsTaken is_taken) const {
    const size_t fanout = fanout_;
    for (size_t taken = 0, j = list.size() - fanout; taken < fanout; ++taken, ++j) {
      const Word* const pick = &list[random.Below(j + 1)];
      __builtin_prefetch(pick, 0, 2);
      picks[taken] = is_taken(pick, taken) ? &list[j] : pick;
    }
  }

  size_t fanout_;
  uint64_t key_;
  Buffer<const Word*> picks_;
  absl::flat_hash_set<const Word*> taken_;
};

template <typename Word, typename Strategy>
absl::Status SampleTiles(Adjacency<Word>& adjacency, Strategy strategy,
                         std::span<const Vertex> vertices, Neighbours& out) {
  std::array<std::span<const Word>, Adjacency<Word>::kTile> lists;
  while (!vertices.empty()) {
    const std::span<const Vertex> tile = vertices.first(std::min(vertices.size(), lists.size()));
    KHOP_RETURN_IF_ERROR(adjacency.Read(tile, lists.data()));
    strategy.Choose(tile, lists.data(), out);
    vertices = vertices.subspan(tile.size());
  }
  return absl::OkStatus();
}

template <typename Word>
absl::Status Sample(const StoredGraph& graph, const SampleSpec& spec,
                    std::span<const Vertex> vertices, Neighbours& out) {
  Adjacency<Word> adjacency(graph, graph.schema().relations[spec.relation]);
  return spec.fanout == kAllNeighbours
             ? SampleTiles(adjacency, TakeAll<Word>(), vertices, out)
             : SampleTiles(adjacency, DrawUniform<Word>(spec), vertices, out);
}

}  // namespace

absl::Status SampleNeighbours(const StoredGraph& graph, const SampleSpec& spec,
                              std::span<const Vertex> vertices, Neighbours& out) {
  const Schema& schema = graph.schema();
  if (spec.relation < 0 || spec.relation >= schema.relations.size()) {
    return Invalid("the graph has no relation number ", spec.relation);
  }
  if (spec.fanout < kAllNeighbours) {
    return Invalid("the fanout ", spec.fanout, " is neither a count nor -1 for all");
  }

  return schema.IsNarrow(schema.relations[spec.relation])
             ? Sample<uint32_t>(graph, spec, vertices, out)
             : Sample<uint64_t>(graph, spec, vertices, out);
}

}  // namespace khop
