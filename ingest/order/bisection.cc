#include "ingest/order/bisection.h"

#include <metis.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace khop {
namespace {

// METIS adds weights up in 32 bits.
constexpr uint64_t kMaxWeightSum = 1 << 28;

struct Edge {
  uint32_t neighbour;
  idx_t weight;
};
using Lists = std::vector<std::vector<Edge>>;

Lists Symmetrize(const WeightedGraph& graph) {
  uint64_t total = 0;
  for (uint64_t edge = 0; edge < graph.neighbours.size(); ++edge) total += graph.WeightOf(edge);
  const uint64_t unit = total / kMaxWeightSum + 1;
  Lists lists(graph.size());
  for (uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    for (uint64_t edge = graph.offsets[vertex]; edge < graph.offsets[vertex + 1]; ++edge) {
      const auto weight = static_cast<idx_t>((graph.WeightOf(edge) + unit - 1) / unit);
      lists[vertex].push_back({graph.neighbours[edge], weight});
      lists[graph.neighbours[edge]].push_back({vertex, weight});
    }
  }
  for (std::vector<Edge>& list : lists) {
    std::ranges::sort(list, {}, [](Edge edge) { return std::pair(edge.neighbour, -edge.weight); });
    list.erase(std::ranges::unique(list, {}, &Edge::neighbour).begin(), list.end());
  }
  return lists;
}

class Bisection {
 public:
  Bisection(const WeightedGraph& graph, const ProgressObserver& observer)
      : phase_(observer, {"bisecting", "clusters", graph.size()}),
        loads_(graph.loads),
        lists_(Symmetrize(graph)),
        total_bytes_(Sum(graph.loads).bytes),
        order_(graph.size()),
        places_(graph.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::iota(places_.begin(), places_.end(), 0);
  }

  absl::StatusOr<Array<uint32_t>> Run() && {
    KHOP_RETURN_IF_ERROR(Split(order_));
    return std::move(order_);
  }

 private:
  // A run of `order_`.
  using Part = std::span<uint32_t>;

  absl::Status Settle(Part part) {
    phase_.Advance(std::ssize(part));
    return absl::OkStatus();
  }

  absl::Status Split(Part part) {
    if (part.size() < 2) return Settle(part);
    KHOP_ASSIGN_OR_RETURN(const std::vector<idx_t> sides, Bisect(part));
    const size_t begin = part.data() - order_.data();
    const idx_t first_side = LeansForward(part, sides) ? 0 : 1;
    const auto second = std::ranges::stable_partition(
        part, [&](uint32_t vertex) { return sides[places_[vertex] - begin] == first_side; });
    for (size_t i = 0; i < part.size(); ++i) places_[part[i]] = begin + i;
    if (second.empty() || second.size() == part.size()) return Settle(part);
    KHOP_RETURN_IF_ERROR(Split(part.first(part.size() - second.size())));
    return Split(second);
  }

  // Whether side 0 rather than side 1 is drawn to what comes before the part. A shard's boundary
  // can fall anywhere, so neighbours across a bisection should lie close as well.
  bool LeansForward(Part part, std::span<const idx_t> sides) const {
    const size_t begin = part.data() - order_.data();
    std::array<int64_t, 2> pull{};
    for (size_t i = 0; i < part.size(); ++i) {
      for (const auto [neighbour, weight] : lists_[part[i]]) {
        if (places_[neighbour] < begin) pull[sides[i]] += weight;
        if (places_[neighbour] >= begin + part.size()) pull[sides[i]] -= weight;
      }
    }
    return pull[0] >= pull[1];
  }

  // The side, 0 or 1, of each of the part's vertices.
  absl::StatusOr<std::vector<idx_t>> Bisect(Part part) const {
    Load load;
    for (const uint32_t vertex : part) load += loads_[vertex];
    // Parts that only more than 64 shards would cut, or with few training vertices, go by bytes.
    const bool large = load.bytes * 48 > total_bytes_;
    idx_t constraints = large && load.training >= 16 ? 2 : 1;
    const auto scaled = [](uint64_t value, uint64_t sum) {
      const uint64_t unit = sum / kMaxWeightSum + 1;
      return static_cast<idx_t>((value + unit - 1) / unit);
    };
    const size_t begin = part.data() - order_.data();
    std::vector<idx_t> offsets = {0};
    std::vector<idx_t> neighbours;
    std::vector<idx_t> edge_weights;
    std::vector<idx_t> vertex_weights;
    for (const uint32_t vertex : part) {
      for (const auto [neighbour, weight] : lists_[vertex]) {
        if (places_[neighbour] - begin >= part.size()) continue;
        neighbours.push_back(static_cast<idx_t>(places_[neighbour] - begin));
        edge_weights.push_back(weight);
      }
      offsets.push_back(static_cast<idx_t>(neighbours.size()));
      vertex_weights.push_back(scaled(loads_[vertex].bytes, load.bytes));
      if (constraints == 2)
        vertex_weights.push_back(scaled(loads_[vertex].training, load.training));
    }
    std::array<idx_t, METIS_NOPTIONS> options{};
    METIS_SetDefaultOptions(options.data());
    options[METIS_OPTION_SEED] = 0;
    // The first cuts are in every cluster's shape, so they are worth several tries.
    options[METIS_OPTION_NCUTS] = load.bytes * 6 > total_bytes_ ? 4 : 1;
    std::array<real_t, 2> tolerances = {1.005, 1.03};
    auto size = static_cast<idx_t>(part.size());
    idx_t halves = 2;
    idx_t cut = 0;
    std::vector<idx_t> sides(part.size());
    if (METIS_PartGraphRecursive(&size, &constraints, offsets.data(), neighbours.data(),
                                 vertex_weights.data(), nullptr, edge_weights.data(), &halves,
                                 nullptr, tolerances.data(), options.data(), &cut,
                                 sides.data()) != METIS_OK) {
      return absl::ResourceExhaustedError("METIS failed to order the graph; is memory short?");
    }
    return sides;
  }

  Phase phase_;
  std::span<const Load> loads_;
  Lists lists_;
  uint64_t total_bytes_;
  // Each is the other's inverse.
  Array<uint32_t> order_;
  Array<uint32_t> places_;
};

}  // namespace

absl::StatusOr<Array<uint32_t>> OrderByBisection(const WeightedGraph& graph,
                                                 const ProgressObserver& observer) {
  return Bisection(graph, observer).Run();
}

}  // namespace khop
