#include <numeric>
#include <random>
#include <set>

#include "tests/cpp/chi_square.h"
#include "tests/cpp/rich_graph.h"

namespace khop {
namespace {

using testing::ElementsAreArray;
using testing::IsEmpty;
using Picks = std::vector<int64_t>;
using Chances = std::map<Picks, double>;

// Vertex 0 has edge i from vertex i + 1, at the time i.
RichGraph Star(const std::vector<float>& weights) {
  RichGraph graph{{{static_cast<int>(weights.size()) + 1}}, {{}}};
  for (int64_t i = 0; i < weights.size(); ++i)
    graph.relations[0].list.push_back({i + 1, 0, weights[i], i});
  return graph;
}

// The edges that vertex 0 draws in each of so many trees, sorted unless they may repeat.
std::vector<Picks> Draw(RichFixture& graph, Plan plan, size_t draws = 20'000,
                        std::optional<int64_t> time = {}) {
  plan.edge_columns = {"id"};
  Seeds seeds = Seeds::OfVertices(0, std::vector(draws, graph.Find(0, {0}).front())).Apart();
  if (time) seeds = Must(std::move(seeds).At(std::vector(draws, *time)));
  const Batch batch = Must(SampleOnce(graph.router(), seeds, plan));
  std::vector<Picks> all;
  for (size_t i = 0; i < draws; ++i) {
    Picks& picks = all.emplace_back(std::from_range, RichFixture::EdgeIdsOf(batch.hops[0][0], i));
    if (!plan.with_replacement && plan.strategy != Strategy::kTopK) std::ranges::sort(picks);
  }
  return all;
}

double Deviations(const Chances& chances, const std::vector<Picks>& draws) {
  Chances counts;
  for (const Picks& picks : draws) ++counts[picks];
  return DeviationsFrom(chances, counts);
}

// Goes through every way to pick one edge after another in proportion to its weight.
void Enumerate(std::vector<float> weights, size_t fanout, bool replace, Picks picks, double chance,
               Chances& out) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (picks.size() == fanout || total == 0) {
    if (!replace) std::ranges::sort(picks);
    out[picks] += chance;
    return;
  }
  for (int64_t i = 0; i < weights.size(); ++i) {
    const float weight = weights[i];
    if (weight == 0) continue;
    if (!replace) weights[i] = 0;
    picks.push_back(i);
    Enumerate(weights, fanout, replace, picks, chance * weight / total, out);
    picks.pop_back();
    weights[i] = weight;
  }
}

Chances ChancesOf(const std::vector<float>& weights, size_t fanout, bool replace) {
  Chances chances;
  Enumerate(weights, fanout, replace, {}, 1, chances);
  return chances;
}

Plan PlanOf(Strategy strategy, int64_t fanout, bool replace = false) {
  return {.fanouts = {fanout}, .strategy = strategy, .with_replacement = replace};
}

class ByWeight : public testing::TestWithParam<std::vector<float>> {};

TEST_P(ByWeight, DrawsHaveTheirExactChances) {
  RichFixture star(Star(GetParam()));
  for (const bool replace : {false, true}) {
    for (const int fanout : {1, 2, 3, 4}) {
      EXPECT_LT(Deviations(ChancesOf(GetParam(), fanout, replace),
                           Draw(star, PlanOf(Strategy::kWeight, fanout, replace))),
                kMaxDeviations)
          << fanout << (replace ? " with" : " without") << " replacement";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Weights, ByWeight,
                         testing::ValuesIn(std::vector<std::vector<float>>{
                             {1, 2, 3, 4, 5, 6, 7, 8},
                             {0, 3, 0, 1, 2, 0, 0.5, 0},
                             {0, 0, 0},
                             {0, 7, 0},
                             {1000, 1, 2, 3, 1, 1, 2},
                             {1e-30, 1, 2e-30, 0, 3e-30, 4e-30},
                             {1e-45, 3e-45, 1e-44, 0, 6e-45},
                             {3e38, 1e38, 3e38, 2e38, 1},
                         }));

TEST(ByWeight, TheTestNoticesAWeightThatIsSlightlyOff) {
  RichFixture star(Star({1, 2, 3.3, 4}));
  EXPECT_GT(Deviations(ChancesOf({1, 2, 3, 4}, 2, false),
                       Draw(star, PlanOf(Strategy::kWeight, 2), 100'000)),
            kMaxDeviations);
}

// With two kinds of edges, the chance of each count of heavy ones follows step by step.
TEST(ByWeight, ALargeFanoutHasItsExactChances) {
  constexpr int kEach = 100;
  std::vector<float> weights(2 * kEach, 1);
  for (size_t i = 0; i < kEach; ++i) weights[2 * i] = 3;
  RichFixture star(Star(weights));
  for (const int fanout : {60, 130}) {
    std::map<int, double> chances = {{0, 1}};
    for (int drawn = 0; drawn < fanout; ++drawn) {
      for (const auto& [heavy, chance] : std::exchange(chances, {})) {
        const double heavier = 3.0 * (kEach - heavy);
        const double lighter = kEach - (drawn - heavy);
        if (heavier > 0) chances[heavy + 1] += chance * heavier / (heavier + lighter);
        if (lighter > 0) chances[heavy] += chance * lighter / (heavier + lighter);
      }
    }
    std::map<int, double> counts;
    for (const Picks& picks : Draw(star, PlanOf(Strategy::kWeight, fanout), 3000)) {
      ASSERT_EQ(std::set(picks.begin(), picks.end()).size(), fanout);
      ++counts[std::ranges::count(picks, 0, [](int64_t edge) { return edge % 2; })];
    }
    EXPECT_LT(DeviationsFrom(chances, counts), kMaxDeviations);
  }
}

TEST(ByWeight, NegativeAndNonFiniteWeightsAreRefused) {
  for (const float weight : {-1.0F, std::numeric_limits<float>::infinity(), std::nanf("")}) {
    const RichFixture star(Star({1, weight, 2}));
    EXPECT_THAT(CheckPlan(star.schema(), PlanOf(Strategy::kWeight, 1)),
                FailsWith("negative or not finite"));
    ASSERT_OK(CheckPlan(star.schema(), PlanOf(Strategy::kUniform, 1)));
  }
}

TEST(ByInDegree, DrawsHaveTheirExactChances) {
  const std::vector<float> degrees = {2, 0, 1, 5, 3, 1};
  RichGraph graph = Star(std::vector<float>(degrees.size(), 1));
  for (int64_t i = 0; i < degrees.size(); ++i) {
    // The self-loop does not count.
    graph.relations[0].list.push_back({i + 1, i + 1});
    graph.relations[0].list.insert(graph.relations[0].list.end(), static_cast<size_t>(degrees[i]),
                                   {0, i + 1});
  }
  RichFixture star(graph);
  for (const bool replace : {false, true}) {
    for (const int fanout : {1, 3, 6}) {
      if (replace && fanout == 6) continue;
      EXPECT_LT(Deviations(ChancesOf(degrees, fanout, replace),
                           Draw(star, PlanOf(Strategy::kInDegree, fanout, replace))),
                kMaxDeviations);
    }
  }
}

TEST(Uniform, WithReplacementEverySequenceIsEquallyLikely) {
  const std::vector<float> equal(3, 1);
  RichFixture star(Star({1, 0, 9}));
  for (const int fanout : {1, 2, 5}) {
    EXPECT_LT(Deviations(ChancesOf(equal, fanout, true),
                         Draw(star, PlanOf(Strategy::kUniform, fanout, true))),
              kMaxDeviations);
  }
}

TEST(Labor, EverySubsetIsEquallyLikely) {
  for (const auto& [degree, fanout] : {std::pair(7, 3), std::pair(40, 2), std::pair(1500, 1)}) {
    const std::vector<float> equal(degree, 1);
    RichFixture star(Star(equal));
    EXPECT_LT(
        Deviations(ChancesOf(equal, fanout, false), Draw(star, PlanOf(Strategy::kLabor, fanout))),
        kMaxDeviations);
  }
}

TEST(Labor, VerticesWithTheSameNeighboursPickTheSame) {
  RichGraph graph{{{110}}, {{}}};
  for (int64_t edge = 0; edge < 1000; ++edge)
    graph.relations[0].list.push_back({10 + edge / 10, edge % 10});
  RichFixture stars(graph);
  const Seeds hubs = Seeds::OfVertices(0, stars.Find(0, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  EXPECT_EQ(Must(SampleOnce(stars.router(), hubs, PlanOf(Strategy::kLabor, 5))).CountVertices(),
            15);
  EXPECT_GT(Must(SampleOnce(stars.router(), hubs, PlanOf(Strategy::kUniform, 5))).CountVertices(),
            40);
}

TEST(Timed, DrawsHaveTheChancesOfThePastAlone) {
  RichFixture star(Star({1e-20, 2e-20, 0, 3e-20, 4e-20, 100, 100}));
  const std::vector<float> past = {1, 2, 0, 3, 4};
  const std::vector<float> equal(past.size(), 1);
  for (const bool replace : {false, true}) {
    EXPECT_LT(Deviations(ChancesOf(past, 2, replace),
                         Draw(star, PlanOf(Strategy::kWeight, 2, replace), 20'000, 4)),
              kMaxDeviations);
    EXPECT_LT(Deviations(ChancesOf(equal, 2, replace),
                         Draw(star, PlanOf(Strategy::kUniform, 2, replace), 20'000, 4)),
              kMaxDeviations);
  }
}

TEST(Timed, AnEdgeAtTheSeedsOwnTimeIsVisible) {
  RichFixture star(Star({1, 1, 1, 1}));
  const Plan all{.fanouts = {kAllNeighbours}};
  EXPECT_THAT(Draw(star, all, 1, 2).front(), ElementsAreArray({0, 1, 2}));
  EXPECT_THAT(Draw(star, all, 1, 0).front(), ElementsAreArray({0}));
  EXPECT_THAT(Draw(star, all, 1, -1).front(), IsEmpty());
  EXPECT_THAT(Draw(star, PlanOf(Strategy::kLatest, 2), 1, 2).front(), ElementsAreArray({1, 2}));
  EXPECT_THAT(Draw(star, PlanOf(Strategy::kLatest, 2), 1).front(), ElementsAreArray({2, 3}));
}

TEST(TopK, TakesTheHeaviestInOrderAndOfEqualOnesTheEarlier) {
  std::mt19937_64 random(1);
  for (const int degree : {1, 5, 31, 32, 33, 100, 1024, 4096, 4097, 15000}) {
    for (const uint64_t distinct : {3, 1'000'000}) {
      std::vector<float> weights(degree);
      std::ranges::generate(weights, [&] {
        return static_cast<float>(random() % distinct) - static_cast<float>(distinct - 1) / 2;
      });
      RichFixture star(Star(weights), /*wide_edges=*/degree % 2 == 0);
      Picks ranked(degree);
      std::ranges::iota(ranked, 0);
      std::ranges::stable_sort(ranked, std::greater(), [&](int64_t edge) { return weights[edge]; });
      for (const int fanout : {1, 4, 15, 32, 33, 65, 700, 2000}) {
        EXPECT_THAT(Draw(star, PlanOf(Strategy::kTopK, fanout), 1).front(),
                    ElementsAreArray(ranked.data(), std::min(fanout, degree)))
            << fanout << " of " << degree;
      }
    }
  }
}

TEST(Plans, AStrategyNeedsWhatItGoesBy) {
  const ScratchFolder folder = NewFolder();
  const Schema bare = ModelGraph::Random(1, 1, 20).Store({.out = folder.path()});
  EXPECT_THAT(CheckPlan(bare, PlanOf(Strategy::kWeight, 1)), FailsWith("has no weights"));
  EXPECT_THAT(CheckPlan(bare, PlanOf(Strategy::kTopK, 1)), FailsWith("has no weights"));
  EXPECT_THAT(CheckPlan(bare, PlanOf(Strategy::kLatest, 1)), FailsWith("has no times"));
  EXPECT_THAT(CheckPlan(bare, PlanOf(Strategy::kInDegree, 1)), FailsWith("--neighbour-degrees"));
  EXPECT_THAT(CheckPlan(bare, PlanOf(Strategy::kLabor, 1, true)), FailsWith("with replacement"));
  EXPECT_THAT(CheckPlan(bare, {.fanouts = {1}, .direction = Direction::kOutgoing}),
              FailsWith("--outgoing"));
  EXPECT_THAT(CheckTimedPlan(bare, {.fanouts = {1}}), FailsWith("the graph has none"));
  const RichFixture star(Star({1}));
  EXPECT_THAT(CheckTimedPlan(star.schema(), PlanOf(Strategy::kInDegree, 1)),
              FailsWith("counts later edges"));
}

}  // namespace
}  // namespace khop
