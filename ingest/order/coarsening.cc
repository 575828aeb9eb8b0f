#include "ingest/order/coarsening.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "base/random.h"
#include "ingest/groups.h"

namespace khop {
namespace {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// Sums edge weights by the label at their far end.
class Votes {
 public:
  explicit Votes(uint32_t labels) : sums_(labels, 0) {}

  void Count(const WeightedGraph& graph, uint32_t vertex, const uint32_t* labels) {
    constexpr uint64_t kAhead = 16;
    const uint64_t begin = graph.offsets[vertex];
    const uint64_t end = graph.offsets[vertex + 1];
    const uint64_t last = graph.neighbours.size() - 1;
    uint32_t* next = voted_.extend(end - begin);
    for (uint64_t edge = begin; edge < end; ++edge) {
      __builtin_prefetch(&labels[graph.neighbours[std::min(edge + 2 * kAhead, last)]]);
      __builtin_prefetch(&sums_[labels[graph.neighbours[std::min(edge + kAhead, last)]]]);
      const uint32_t label = labels[graph.neighbours[edge]];
      *next = label;
      next += sums_[label] == 0 ? 1 : 0;
      sums_[label] = std::min<uint64_t>(uint64_t{sums_[label]} + graph.WeightOf(edge), kNone);
    }
    voted_.resize(next - voted_.data());
  }

  std::span<uint32_t> voted() { return voted_; }
  uint32_t For(uint32_t label) const { return sums_[label]; }
  // Orders labels by their votes, and equal ones by a lot that each voter draws anew.
  uint64_t Standing(uint32_t label, uint64_t lot) const {
    return uint64_t{sums_[label]} << 32 | ((label ^ lot) * kGoldenGamma) >> 32;
  }

  void Clear() {
    for (const uint32_t label : voted_) sums_[label] = 0;
    voted_.clear();
  }

 private:
  Array<uint32_t> sums_;
  Array<uint32_t> voted_;
};

class LabelPropagation {
 public:
  LabelPropagation(const WeightedGraph& graph, uint64_t parts)
      : graph_(graph), votes_(graph.size()), labels_(graph.size()), costs_(graph.size()) {
    const Load total = Sum(graph.loads);
    // Keeps a cluster from gathering more training vertices than a balanced cut could place.
    training_cost_ = total.bytes / (4 * std::max(total.training, parts));
    limit_ = (total.bytes + total.training * training_cost_) / parts;
    std::iota(labels_.begin(), labels_.end(), 0);
    for (uint32_t vertex = 0; vertex < graph.size(); ++vertex) costs_[vertex] = CostOf(vertex);
  }

  Clustering Run(const ProgressObserver& observer) && {
    constexpr int kMaxRounds = 8;
    constexpr uint32_t kStep = 1 << 14;
    constexpr uint32_t kSettledShare = 20;
    for (int round = 0; round < kMaxRounds; ++round) {
      Phase phase(observer,
                  {absl::StrCat("clustering, round ", round + 1), "vertices", graph_.size()});
      uint32_t moved = 0;
      for (uint32_t vertex = 0; vertex < graph_.size(); ++vertex) {
        moved += Move(vertex, Elect(vertex, Derive(round, vertex), /*needs_room=*/true)) ? 1 : 0;
        if (vertex % kStep == kStep - 1) phase.Advance(kStep);
      }
      if (moved <= graph_.size() / kSettledShare) break;
    }
    GatherLoners();
    return Renumber();
  }

 private:
  uint64_t CostOf(uint32_t vertex) const {
    return graph_.loads[vertex].bytes + graph_.loads[vertex].training * training_cost_;
  }
  bool HasRoom(uint32_t label, uint32_t vertex) const {
    return costs_[label] + CostOf(vertex) <= limit_;
  }

  // The label with the most weight among the vertex's neighbours. Its own wins a tie.
  uint32_t Elect(uint32_t vertex, uint64_t lot, bool needs_room) {
    votes_.Count(graph_, vertex, labels_.data());
    uint32_t best = labels_[vertex];
    uint64_t best_standing = votes_.Standing(best, lot) | kNone;
    for (const uint32_t label : votes_.voted()) {
      const uint64_t standing = votes_.Standing(label, lot);
      if (standing > best_standing && (!needs_room || HasRoom(label, vertex))) {
        best = label;
        best_standing = standing;
      }
    }
    votes_.Clear();
    return best;
  }

  bool Move(uint32_t vertex, uint32_t label) {
    if (label == labels_[vertex]) return false;
    costs_[labels_[vertex]] -= CostOf(vertex);
    costs_[label] += CostOf(vertex);
    labels_[vertex] = label;
    return true;
  }

  // A hub's leaves find its cluster full, and a small component has none to join. Left alone they
  // would keep the graph from shrinking, so those that wanted the same cluster, or none, pair up.
  void GatherLoners() {
    Array<uint32_t> open(graph_.size() + size_t{1}, kNone);
    for (uint32_t vertex = 0; vertex < graph_.size(); ++vertex) {
      const uint32_t own = labels_[vertex];
      if (costs_[own] != CostOf(vertex)) continue;
      const uint32_t wanted = Elect(vertex, 0, /*needs_room=*/false);
      uint32_t& fellows = open[wanted == own ? graph_.size() : wanted];
      if (fellows == kNone || !HasRoom(fellows, vertex)) fellows = own;
      Move(vertex, fellows);
    }
  }

  Clustering Renumber() {
    Array<uint32_t> numbers(graph_.size(), kNone);
    uint32_t count = 0;
    for (uint32_t& label : labels_) {
      if (numbers[label] == kNone) numbers[label] = count++;
      label = numbers[label];
    }
    return {std::move(labels_), count};
  }

  const WeightedGraph& graph_;
  Votes votes_;
  Array<uint32_t> labels_;
  // By label.
  Array<uint64_t> costs_;
  uint64_t training_cost_;
  uint64_t limit_;
};

// A cluster as one vertex, with only its heaviest edges.
struct Merged {
  Load load;
  std::vector<uint32_t> neighbours;
  std::vector<uint32_t> weights;

  void Fill(const WeightedGraph& graph, const Clustering& clustering, uint32_t cluster,
            std::span<const uint32_t> members, size_t kept, Votes& votes) {
    constexpr size_t kAhead = 4;
    const auto ahead = [&](size_t i) { return members[std::min(i, members.size() - 1)]; };
    load = {};
    for (size_t i = 0; i < members.size(); ++i) {
      __builtin_prefetch(&graph.offsets[ahead(i + 2 * kAhead)]);
      __builtin_prefetch(&graph.loads[ahead(i + kAhead)]);
      if (!graph.neighbours.empty()) {
        Prefetch(graph.neighbours.data() + graph.offsets[ahead(i + kAhead)], 2 * kCacheLineBytes);
      }
      load += graph.loads[members[i]];
      votes.Count(graph, members[i], clustering.cluster_of.data());
    }
    const std::span<uint32_t> voted = votes.voted();
    const std::span<uint32_t> heaviest = voted.first(std::min(kept, voted.size()));
    std::ranges::nth_element(voted, heaviest.end(), std::greater(), [&](uint32_t other) {
      return std::pair(votes.Standing(other, Mix(cluster)), other);
    });
    std::ranges::sort(heaviest);
    neighbours.assign(heaviest.begin(), heaviest.end());
    std::erase(neighbours, cluster);
    weights.clear();
    for (const uint32_t other : neighbours) weights.push_back(votes.For(other));
    votes.Clear();
  }
};

}  // namespace

Clustering FindClusters(const WeightedGraph& graph, uint64_t parts,
                        const ProgressObserver& observer) {
  return LabelPropagation(graph, parts).Run(observer);
}

OwnedGraph Contract(const WeightedGraph& graph, const Clustering& clustering,
                    const ProgressObserver& observer) {
  // What METIS bisects ten levels deep in a few seconds.
  constexpr size_t kEdgeBudget = 1 << 20;
  constexpr size_t kMinKept = 32;
  constexpr uint32_t kClustersAtOnce = 1 << 13;
  const size_t kept = std::max(kMinKept, kEdgeBudget / clustering.count);
  const Groups members(clustering.cluster_of, clustering.count);
  tbb::enumerable_thread_specific<Votes> votes(clustering.count);
  Phase phase(observer, {"merging clusters", "vertices", graph.size()});
  OwnedGraph coarse;
  std::vector<Merged> merged(std::min(kClustersAtOnce, clustering.count));
  for (uint32_t first = 0; first < clustering.count; first += kClustersAtOnce) {
    const uint32_t count = std::min(kClustersAtOnce, clustering.count - first);
    tbb::parallel_for(0U, count, [&](uint32_t i) {
      merged[i].Fill(graph, clustering, first + i, members.Of(first + i), kept, votes.local());
    });
    size_t vertices = 0;
    for (uint32_t i = 0; i < count; ++i) {
      coarse.loads.push_back(merged[i].load);
      coarse.neighbours.append(merged[i].neighbours);
      coarse.weights.append(merged[i].weights);
      coarse.offsets.push_back(coarse.neighbours.size());
      vertices += members.Of(first + i).size();
    }
    phase.Advance(vertices);
  }
  return coarse;
}

}  // namespace khop
