#include <algorithm>
#include <numeric>
#include <random>
#include <ranges>

#include "base/permutation.h"
#include "graph/shard_report.h"
#include "ingest/order/locality_order.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

// Rows are shuffled, so that the input's order gives nothing away.
class ShuffledGraph {
 public:
  explicit ShuffledGraph(int size) : model_{{size}, {{}}}, rows_(size, /*key=*/1) {}

  void Link(uint64_t a, uint64_t b) { model_.relations[0].pairs.emplace_back(rows_(a), rows_(b)); }

  std::shared_ptr<const StoredGraph> Store(bool undirected) const {
    model_.Store({.out = folder_.path()}, undirected);
    return Must(StoredGraph::Open(folder_.path()));
  }

 private:
  ScratchFolder folder_ = NewFolder();
  ModelGraph model_;
  Permutation rows_;
};

double CutAt(const StoredGraph& graph, int shards) {
  return ShareCut(Must(MeasureShards(graph, shards)));
}

// The largest share by which a shard is off the mean.
double Imbalance(const StoredGraph& graph, int shards, int64_t ShardSize::* figure) {
  const std::vector<ShardSize> sizes = Must(MeasureShards(graph, shards));
  double mean = 0;
  for (const ShardSize& size : sizes) mean += static_cast<double>(size.*figure) / shards;
  double worst = 0;
  for (const ShardSize& size : sizes) {
    worst = std::max(worst, std::abs(static_cast<double>(size.*figure) / mean - 1));
  }
  return worst;
}

// By whether the graph is imported as undirected.
class Locality : public testing::TestWithParam<bool> {};

TEST_P(Locality, PlantedCommunitiesAreCutLittleMoreThanByTheirPlan) {
  constexpr int kSize = 96'000;
  constexpr int kCommunity = 100;
  constexpr double kStray = 0.1;
  ShuffledGraph planted(kSize);
  std::mt19937_64 random(0);
  for (int edge = 0; edge < 8 * kSize; ++edge) {
    const uint64_t from = random() % kSize;
    const bool strays = std::bernoulli_distribution(kStray)(random);
    planted.Link(from,
                 strays ? random() % kSize : from - from % kCommunity + random() % kCommunity);
  }
  const auto graph = planted.Store(GetParam());
  for (const int shards : {2, 3, 4, 8}) {
    EXPECT_LT(CutAt(*graph, shards), 1.2 * kStray * (shards - 1) / shards) << shards;
    EXPECT_LT(Imbalance(*graph, shards, &ShardSize::training_vertices), 0.1) << shards;
  }
  for (const int shards : {2, 3, 4, 8, 64}) {
    EXPECT_LT(Imbalance(*graph, shards, &ShardSize::bytes), 0.1) << shards;
  }
}

TEST_P(Locality, AGridIsCutLikeStripes) {
  constexpr int kSide = 300;
  ShuffledGraph grid(kSide * kSide);
  for (int vertex = 0; vertex < kSide * kSide; ++vertex) {
    if (vertex % kSide > 0) grid.Link(vertex, vertex - 1);
    if (vertex >= kSide) grid.Link(vertex, vertex - kSide);
  }
  const auto graph = grid.Store(GetParam());
  for (const int shards : {2, 3, 4, 8}) {
    const double stripes = (shards - 1.0) / (2 * (kSide - 1));
    EXPECT_LT(CutAt(*graph, shards), 2 * stripes) << shards;
  }
}

INSTANTIATE_TEST_SUITE_P(Undirected, Locality, testing::Bool());

TEST(LocalityOrder, SharesOutTrainingVerticesThatLieTogether) {
  // A ring, whose cheapest halves would leave every training vertex in one of them.
  constexpr uint32_t kSize = 50'000;
  OwnedGraph ring;
  for (uint32_t vertex = 0; vertex < kSize; ++vertex) {
    ring.neighbours.append(std::array{(vertex + kSize - 1) % kSize, (vertex + 1) % kSize});
    ring.offsets.push_back(ring.neighbours.size());
    ring.loads.push_back({.bytes = 100, .training = vertex < 2000 ? 1U : 0U});
  }
  const Array<uint32_t> order = Must(OrderByLocality(ring.view()));
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    const std::span part = std::span(order).subspan(quarter * kSize / 4, kSize / 4);
    EXPECT_NEAR(std::ranges::count_if(part, [](uint32_t vertex) { return vertex < 2000; }), 500,
                75);
  }
}

TEST(LocalityOrder, ListsEachVertexOnceEvenOfAStarAmongIsolatedVertices) {
  constexpr uint32_t kSize = 200'000;
  constexpr uint32_t kLeaves = kSize / 2;
  OwnedGraph star;
  for (uint32_t vertex = 0; vertex < kSize; ++vertex) {
    if (vertex == 0) {
      uint32_t* const leaves = star.neighbours.extend(kLeaves);
      std::iota(leaves, leaves + kLeaves, 1);
    } else if (vertex <= kLeaves) {
      star.neighbours.push_back(0);
    }
    star.offsets.push_back(star.neighbours.size());
    star.loads.push_back({.bytes = vertex == 0 ? 4 * kLeaves : 40});
  }
  Array<uint32_t> order = Must(OrderByLocality(star.view()));
  std::ranges::sort(order);
  EXPECT_TRUE(std::ranges::equal(order, std::views::iota(0U, kSize)));
}

}  // namespace
}  // namespace khop
