#include <set>

#include "tests/cpp/chi_square.h"
#include "tests/cpp/rich_graph.h"

namespace khop {
namespace {

using Pair = std::pair<int64_t, int64_t>;

// One pair of a batch, in the user's ids.
struct Link {
  Pair pair;
  std::vector<int64_t> negatives;

  bool operator==(const Link&) const = default;
};

std::vector<Link> LinksOf(RichFixture& graph, const Batch& batch) {
  const Relation& relation = graph.schema().relations[batch.links.relation.value_or(0)];
  const auto from = graph.IdsOf(relation.source_type, batch.types[relation.source_type].vertices);
  const auto to =
      graph.IdsOf(relation.destination_type, batch.types[relation.destination_type].vertices);
  const Links& links = batch.links;
  std::vector<Link> all;
  all.reserve(links.sources.size());
  for (size_t i = 0; i < links.sources.size(); ++i) {
    all.push_back({{from[Number(links.sources[i])], to[Number(links.destinations[i])]}});
  }
  for (size_t i = 0; i < links.negatives.size(); ++i) {
    all[i / (links.negatives.size() / all.size())].negatives.push_back(
        to[Number(links.negatives[i])]);
  }
  return all;
}

// By step, and then by rank.
std::vector<std::vector<std::shared_ptr<Batch>>> Epoch(const RichFixture& graph,
                                                       const EdgeSeeds& seeds, const Plan& plan,
                                                       int ranks) {
  std::vector<std::vector<std::shared_ptr<Batch>>> steps;
  for (int rank = 0; rank < ranks; ++rank) {
    const Schedule schedule{.global_batch_size = 50, .rank = rank, .world_size = ranks};
    const auto loader = Must(Loader::Create(Must(Client::Open({.graph = graph.path()})), seeds,
                                            {.plan = plan, .schedule = schedule, .threads = 0}));
    steps.resize(loader->steps_per_epoch());
    for (auto& step : steps) step.push_back(Must(loader->Next()));
  }
  return steps;
}

TEST(EdgeSeeds, EachEdgeComesOnceWithTheSameNegativesOnAnyRanks) {
  RichFixture graph(RichGraph::Random(4, 60));
  for (const int relation : {0, 1}) {
    const EdgeSeeds seeds = Must(EdgeSeeds::OfRelation(graph.schema(), relation,
                                                       {.negatives = {3}, .apart = relation == 1}));
    const auto links_of = [&](int ranks) {
      std::vector<Link> all;
      for (const auto& batch : std::views::join(Epoch(graph, seeds, {}, ranks)))
        all.append_range(LinksOf(graph, *batch));
      return all;
    };
    std::multiset<Pair> listed;
    for (const RichGraph::Edge& edge : graph.model.relations[relation].list)
      listed.emplace(edge.source, edge.destination);
    const std::vector<Link> links = links_of(1);
    EXPECT_EQ(std::multiset(std::from_range, links | std::views::transform(&Link::pair)), listed);
    EXPECT_EQ(links_of(3), links);
    EXPECT_EQ(links_of(64), links);
  }
}

class Dropping : public testing::TestWithParam<std::tuple<int, Direction, bool>> {};

// Relation 2 is made the reverse of relation 1, under a name that does not say so.
TEST_P(Dropping, TakesOutTheGlobalBatchsTargetsAndTheirReversesAndNothingElse) {
  const auto [target, direction, is_timed] = GetParam();
  RichGraph model = RichGraph::Random(5, 40);
  model.types[1].times.clear();
  model.relations[2] = {1, 0, model.relations[1].list};
  for (RichGraph::Edge& edge : model.relations[2].list) std::swap(edge.source, edge.destination);
  RichFixture graph(model);
  const Plan plan{.fanouts = {kAllNeighbours}, .edge_columns = {"id"}, .direction = direction};
  const auto epoch = [&](bool drops) {
    const LinkOptions options{.negatives = {1}, .drop_targets = drops, .at_own_times = is_timed};
    return Epoch(graph, Must(EdgeSeeds::OfRelation(graph.schema(), target, options)), plan, 3);
  };
  size_t dropped = 0;
  for (const auto& [with, without] : std::views::zip(epoch(false), epoch(true))) {
    std::set<std::pair<Pair, int64_t>> targets;
    for (const auto& batch : with) {
      for (size_t i = 0; const Link& link : LinksOf(graph, *batch)) {
        targets.emplace(link.pair, is_timed ? batch->trees.times[i++] : 0);
      }
    }
    for (const auto& [rank, relation] :
         std::views::cartesian_product(std::array{0, 1, 2}, std::array{0, 1, 2})) {
      const Batch& whole = *with[rank];
      const EdgeSet& edges = whole.hops[0][relation];
      const VertexSet& near = whole.types[graph.schema().relations[relation].NearType(direction)];
      std::vector<int64_t> expected;
      for (size_t i = 0; i < edges.destinations(); ++i) {
        for (const int64_t id : RichFixture::EdgeIdsOf(edges, i)) {
          const RichGraph::Edge& edge = model.relations[relation].list[id];
          const int64_t time = is_timed ? edge.time : 0;
          const bool is_target =
              (relation == target && targets.contains({{edge.source, edge.destination}, time})) ||
              (relation == 2 * target && targets.contains({{edge.destination, edge.source}, time}));
          if (!is_target || (is_timed && time < whole.trees.times[near.trees[i]]))
            expected.push_back(id);
        }
      }
      dropped += edges.sources.size() - expected.size();
      EXPECT_THAT(ValuesOf<int64_t>(without[rank]->hops[0][relation].columns[0]),
                  testing::ElementsAreArray(expected));
    }
  }
  EXPECT_GE(dropped, model.relations[target].list.size());
}

INSTANTIATE_TEST_SUITE_P(
    RelationDirectionAndTime, Dropping,
    testing::Combine(testing::Values(0, 1),
                     testing::Values(Direction::kIncoming, Direction::kOutgoing), testing::Bool()));

// Vertex 0 has edge i from vertex i + 1 at the time i, and then three more from the last of them.
TEST(DroppedTargets, LeaveNoGapAndTheOtherEdgesTheirChances) {
  RichGraph model{{{8}}, {{}}};
  for (int64_t i = 0; i < 10; ++i)
    model.relations[0].list.push_back(
        {std::min<int64_t>(i + 1, 7), 0, 1.0F + static_cast<float>(i), i});
  RichFixture graph(model);
  const auto draw = [&](Strategy strategy, int64_t fanout, bool replace, size_t pairs) {
    const EdgeSeeds seeds =
        Must(EdgeSeeds::OfPairs(graph.schema(), 0, std::vector(pairs, graph.Find(0, {7})[0]),
                                std::vector(pairs, graph.Find(0, {0})[0]), {.apart = true}));
    const Batch batch = Must(SampleOnce(graph.router(), seeds,
                                        {.fanouts = {fanout},
                                         .edge_columns = {"id"},
                                         .strategy = strategy,
                                         .with_replacement = replace}));
    std::map<std::multiset<int64_t>, double> counts;
    for (const Position end : batch.links.destinations)
      ++counts[{std::from_range, RichFixture::EdgeIdsOf(batch.hops[0][0], Number(end))}];
    return counts;
  };
  for (const Strategy strategy : {Strategy::kLatest, Strategy::kTopK}) {
    EXPECT_THAT(draw(strategy, 2, false, 1).begin()->first, testing::ElementsAre(4, 5));
    EXPECT_THAT(draw(strategy, 8, false, 1).begin()->first, testing::ElementsAre(0, 1, 2, 3, 4, 5));
  }
  std::map<std::multiset<int64_t>, double> any_two;
  std::map<std::multiset<int64_t>, double> by_weight;
  for (int64_t i = 0; i < 6; ++i) {
    by_weight[{i}] = static_cast<double>(i + 1) / 21;
    for (int64_t j = 0; j < i; ++j) any_two[{j, i}] = 1.0 / 15;
  }
  EXPECT_LT(DeviationsFrom(any_two, draw(Strategy::kUniform, 2, false, 20'000)), kMaxDeviations);
  EXPECT_LT(DeviationsFrom(any_two, draw(Strategy::kLabor, 2, false, 20'000)), kMaxDeviations);
  EXPECT_LT(DeviationsFrom(by_weight, draw(Strategy::kWeight, 1, true, 20'000)), kMaxDeviations);
  for (const auto& [edges, count] : draw(Strategy::kWeight, 3, false, 100)) {
    EXPECT_THAT(edges, testing::AllOf(testing::SizeIs(3), testing::Each(testing::Lt(6))));
  }
}

TEST(DroppedTargets, AReverseWithinOneTypeNeedsNoTellingName) {
  RichFixture graph({{{2}}, {{0, 0, {{0, 1}}}, {0, 0, {{1, 0}}}}});
  const EdgeSeeds seeds = Must(EdgeSeeds::OfRelation(graph.schema(), 0));
  EXPECT_EQ(Must(SampleOnce(graph.router(), seeds, {.fanouts = {1}, .with_replacement = true}))
                .CountEdges(),
            0);
}

class Negatives : public testing::TestWithParam<bool> {
 protected:
  // Vertex 0 has edges to 1 and 2. Times and outgoing edges each take the draws another way.
  static RichGraph Model() {
    RichGraph graph{{{8, {1, 2, 3, 0, 1e-30, 4, 0.5, 1}, {0, 0, 0, 0, 0, 0, 9, 0}}}, {{}}};
    for (const auto& [source, destination] : {Pair{0, 1},
                                              {0, 2},
                                              {0, 2},
                                              {3, 2},
                                              {1, 0},
                                              {1, 5},
                                              {2, 5},
                                              {4, 5},
                                              {5, 6},
                                              {7, 7},
                                              {6, 3}}) {
      graph.relations[0].list.push_back({source, destination, 1, -source});
    }
    graph.relations[0].has_times = graph.relations[0].has_outgoing = GetParam();
    if (!GetParam()) graph.types[0].times.clear();
    return graph;
  }

  // For the pair 0 > 7.
  double Deviations(NegativeOptions options, std::vector<double> odds,
                    std::vector<int64_t> times = {}) {
    options.count = 70'000;
    const std::vector<Vertex> ends = graph_.Find(0, {0, 7});
    const auto drawn = Must(
        DrawNegatives(graph_.router(), options,
                      {.sources = {ends.data(), 1}, .targets = {&ends[1], 1}, .times = times}));
    std::map<int64_t, double> chances;
    std::map<int64_t, double> counts;
    for (int64_t id = 0; id < odds.size(); ++id)
      chances[id] = odds[id] / std::ranges::fold_left(odds, 0.0, std::plus());
    for (const int64_t id : graph_.IdsOf(0, drawn)) ++counts[id];
    return DeviationsFrom(chances, counts);
  }

  RichFixture graph_{Model()};
};

TEST_P(Negatives, HaveTheirExactChances) {
  using enum NegativeOdds;
  EXPECT_LT(Deviations({}, {1, 1, 1, 1, 1, 1, 1, 1}), kMaxDeviations);
  EXPECT_LT(Deviations({.by = kDegree}, {1, 1, 3, 1, 0, 3, 1, 1}), kMaxDeviations);
  EXPECT_LT(Deviations({.by = kWeight}, {1, 2, 3, 0, 1e-30, 4, 0.5, 1}), kMaxDeviations);
  EXPECT_LT(Deviations({.strict = true}, {0, 0, 0, 1, 1, 1, 1, 0}), kMaxDeviations);
  EXPECT_LT(Deviations({.by = kDegree, .strict = true}, {0, 0, 0, 1, 0, 3, 1, 0}), kMaxDeviations);
  EXPECT_LT(Deviations({.by = kWeight, .strict = true}, {0, 0, 0, 0, 1e-30, 4, 0.5, 0}),
            kMaxDeviations);
  if (GetParam()) {
    EXPECT_LT(Deviations({}, {1, 1, 1, 1, 1, 1, 0, 1}, {8}), kMaxDeviations);
    EXPECT_LT(Deviations({}, {1, 1, 1, 1, 1, 1, 1, 1}, {9}), kMaxDeviations);
  }
}

INSTANTIATE_TEST_SUITE_P(WithTimes, Negatives, testing::Bool());

TEST(StrictNegatives, FindTheOneNonEdgeOrNameTheSourceThatHasNone) {
  RichGraph model{{{2}, {100}}, {{.destination_type = 1, .has_times = false}}};
  for (int64_t edge = 0; edge < 199; ++edge)
    model.relations[0].list.push_back({edge / 100, edge % 100});
  RichFixture graph(model);
  const auto draw = [&](int64_t source) {
    return DrawNegatives(graph.router(), {.count = 50, .strict = true},
                         {.sources = graph.Find(0, {source})});
  };
  EXPECT_EQ(graph.IdsOf(1, Must(draw(1))), std::vector<int64_t>(50, 99));
  EXPECT_THAT(draw(0).status(), FailsWith("no negative for the source 0"));
}

TEST(TimedNegatives, APairBeforeAllOtherVerticesGetsItsTarget) {
  RichFixture graph({{{1}, {3, {}, {5, 5, 5}}}, {{0, 1, {{0, 1}}}}});
  const auto drawn = DrawNegatives(graph.router(), {.count = 2},
                                   {.sources = graph.Find(0, {0}),
                                    .targets = graph.Find(1, {1}),
                                    .times = std::array{int64_t{4}}});
  EXPECT_THAT(graph.IdsOf(1, drawn.value()), testing::ElementsAre(1, 1));
}

TEST(NegativesByWeight, NeedFitWeights) {
  for (const std::vector<float>& weights : {std::vector<float>{1, -1}, {0, 0}}) {
    const RichFixture graph({{{2, weights}}, {{0, 0, {{0, 1}}}}});
    EXPECT_THAT(CheckNegatives(graph.schema(), 0, {1, NegativeOdds::kWeight}),
                FailsWith("negative or not finite, or all are 0"));
  }
}

}  // namespace
}  // namespace khop
