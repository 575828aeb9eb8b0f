#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "base/permutation.h"
#include "graph/stored_graph.h"
#include "sampler/neighbours.h"
#include "tests/cpp/chi_square.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

// For equally likely cells. `shrink` is 1 - k/n for k of n drawn without replacement.
template <typename Counts>
double Deviations(const Counts& counts, size_t cells, double shrink = 1) {
  double total = 0;
  for (const auto& [cell, count] : counts) total += count;
  const double expected = total / static_cast<double>(cells);
  double statistic = expected * static_cast<double>(cells - counts.size());
  for (const auto& [cell, count] : counts) statistic += std::pow(count - expected, 2) / expected;
  const auto freedom = static_cast<double>(cells - 1);
  if (shrink < 1) statistic *= freedom / static_cast<double>(cells) / shrink;
  return DeviationsOf(statistic, freedom);
}

// `hubs` vertices, each with an edge from the same `degree` others.
class Stars {
 public:
  Stars(int degree, int hubs) {
    ModelGraph model{{hubs + degree}, {{}}};
    std::vector<UserId> ids;
    for (int hub = 0; hub < hubs; ++hub) {
      ids.push_back(ModelGraph::IdOf(hub));
      for (int i = 0; i < degree; ++i) model.relations[0].pairs.emplace_back(hubs + i, hub);
    }
    model.Store({.out = folder_.path()});
    graph_ = Must(StoredGraph::Open(folder_.path()));
    hubs_ = Must(Router(Must(Client::Open({.graph = folder_.path()}))).Find(0, ids));
  }

  std::span<Vertex> Sample(int64_t fanout, int64_t step) {
    found_.clear();
    const SampleSpec spec{.fanout = fanout, .key = SampleKey({.step = step}, 0, 0)};
    EXPECT_EQ(SampleNeighbours(*graph_, spec, hubs_, found_), absl::OkStatus());
    return found_.sources;
  }

 private:
  ScratchFolder folder_ = NewFolder();
  std::shared_ptr<const StoredGraph> graph_;
  std::vector<Vertex> hubs_;
  Neighbours found_;
};

class Uniformity : public testing::TestWithParam<std::pair<int, int>> {};

TEST_P(Uniformity, EveryNeighbourIsEquallyLikelyAndNoneComesTwice) {
  const auto [fanout, degree] = GetParam();
  Stars star(degree, 1);
  absl::flat_hash_map<Vertex, double> counts;
  for (int step = 0; step < std::max(20'000, 20 * degree / fanout); ++step) {
    const std::span<Vertex> sample = star.Sample(fanout, step);
    std::ranges::sort(sample);
    ASSERT_EQ(sample.size(), fanout);
    ASSERT_EQ(std::ranges::adjacent_find(sample), sample.end());
    for (const Vertex vertex : sample) ++counts[vertex];
  }
  EXPECT_EQ(counts.size(), degree);
  EXPECT_LT(std::abs(Deviations(counts, degree, 1 - static_cast<double>(fanout) / degree)),
            kMaxDeviations);
}

INSTANTIATE_TEST_SUITE_P(FanoutAndDegree, Uniformity,
                         testing::ValuesIn(std::vector<std::pair<int, int>>{{1, 2},
                                                                            {5, 6},
                                                                            {10, 11},
                                                                            {10, 12},
                                                                            {10, 20},
                                                                            {15, 97},
                                                                            {10, 1000},
                                                                            {100, 101},
                                                                            {100, 1000},
                                                                            {25, 65'537},
                                                                            {10, 100'000}}));

TEST(Independence, EverySubsetIsEquallyLikely) {
  Stars star(7, 1);
  std::map<std::set<Vertex>, double> counts;
  for (int step = 0; step < 50'000; ++step) {
    const std::span<Vertex> sample = star.Sample(3, step);
    ++counts[{sample.begin(), sample.end()}];
  }
  EXPECT_LT(std::abs(Deviations(counts, 35)), kMaxDeviations);
}

TEST(Independence, TwoVerticesUnderOneKeyDrawApart) {
  Stars stars(10, 2);
  std::map<std::pair<Vertex, Vertex>, double> counts;
  for (int step = 0; step < 50'000; ++step) {
    const std::span<Vertex> sample = stars.Sample(1, step);
    ++counts[{sample[0], sample[1]}];
  }
  EXPECT_LT(std::abs(Deviations(counts, 100)), kMaxDeviations);
}

TEST(Shuffle, EveryOrderOfFiveIsEquallyLikely) {
  std::map<std::array<uint64_t, 5>, double> counts;
  for (int epoch = 0; epoch < 30'000; ++epoch) {
    const Permutation order(5, ShuffleKey(0, epoch));
    ++counts[{order(0), order(1), order(2), order(3), order(4)}];
  }
  EXPECT_LT(std::abs(Deviations(counts, 120)), kMaxDeviations);
}

TEST(Deviations, NoticesANeighbourThatIsSlightlyFavoured) {
  std::map<int, double> counts = {{0, 10'600}, {1, 10'000}, {2, 10'000}, {3, 10'000}};
  EXPECT_GT(Deviations(counts, 4), kMaxDeviations);
}

}  // namespace
}  // namespace khop
