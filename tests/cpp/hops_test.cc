#include <random>
#include <set>

#include "tests/cpp/rich_graph.h"

namespace khop {
namespace {

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

// Each is a relation and an edge's id.
using EdgeIds = std::multiset<std::pair<int, int64_t>>;
// Each is a type and a vertex's id.
using VertexIds = std::set<std::pair<int, int64_t>>;

std::vector<Plan> EveryStrategy(const std::vector<int64_t>& fanouts) {
  std::vector<Plan> plans;
  for (size_t number = 0; number < kStrategyNames.size(); ++number) {
    const auto strategy = static_cast<Strategy>(number);
    for (const bool replace : {false, true}) {
      if (replace && strategy > Strategy::kInDegree) continue;
      plans.push_back({.fanouts = fanouts,
                       .layout = Layout{static_cast<uint8_t>(plans.size() % 3)},
                       .edge_columns = {"id", "time", "weight"},
                       .strategy = strategy,
                       .with_replacement = replace,
                       .direction = Direction{static_cast<uint8_t>(plans.size() % 2)}});
    }
  }
  return plans;
}

class Hops : public testing::TestWithParam<int> {
 protected:
  Hops() : graph_(RichGraph::Random(GetParam(), 150), /*wide_edges=*/GetParam() == 2) {
    // Few vertices at many times, so that the seeds share most of their neighbours.
    std::mt19937_64 random(GetParam());
    for (int i = 0; i < 60; ++i) {
      ids_.push_back(static_cast<int64_t>(random() % 12));
      times_.push_back(static_cast<int64_t>(random() % 44) - 12);
    }
  }

  Seeds Timed() { return Must(Seeds::OfVertices(0, graph_.Find(0, ids_)).At(times_)); }

  // An edge's two ends, the sampled one first.
  VertexIds::value_type End(int relation, int64_t id, Direction direction, bool is_near) const {
    const RichGraph::Edges& edges = graph_.model.relations[relation];
    return is_near == (direction == Direction::kIncoming)
               ? std::pair(edges.destination_type, edges.list[id].destination)
               : std::pair(edges.source_type, edges.list[id].source);
  }

  bool IsVisible(int relation, int64_t id, Direction direction, int64_t time) const {
    const RichGraph::Edges& edges = graph_.model.relations[relation];
    const auto [type, neighbour] = End(relation, id, direction, false);
    const std::vector<int64_t>& times = graph_.model.types[type].times;
    return (!edges.has_times || edges.list[id].time <= time) &&
           (times.empty() || times[neighbour] <= time);
  }

  // A slow model of a plan whose fanouts are all or nothing.
  std::vector<EdgeIds> Expected(const Plan& plan, VertexIds reached, int64_t time) const {
    std::vector<EdgeIds> hops;
    const auto edges_of = [&](const VertexIds& frontier, const auto& is_wanted) {
      EdgeIds found;
      for (int relation = 0; relation < 3; ++relation) {
        for (int64_t id = 0; id < graph_.model.relations[relation].list.size(); ++id) {
          if (frontier.contains(End(relation, id, plan.direction, true)) &&
              IsVisible(relation, id, plan.direction, time) && is_wanted(relation, id)) {
            found.emplace(relation, id);
          }
        }
      }
      return found;
    };
    VertexIds frontier = reached;
    for (int hop = 0; hop < plan.fanouts.size(); ++hop) {
      hops.push_back(edges_of(
          frontier, [&](int relation, int64_t) { return plan.FanoutOf(hop, relation) != 0; }));
      if (plan.layout != Layout::kBlocks) frontier.clear();
      for (const auto& [relation, id] : hops.back()) {
        const auto neighbour = End(relation, id, plan.direction, false);
        if (reached.insert(neighbour).second || plan.layout == Layout::kPath)
          frontier.insert(neighbour);
      }
    }
    if (!plan.induced) return hops;
    return {edges_of(reached, [&](int relation, int64_t id) {
      return reached.contains(End(relation, id, plan.direction, false));
    })};
  }

  // By tree and hop. It checks that each edge joins its own ends within one tree.
  std::vector<std::vector<EdgeIds>> Found(const Plan& plan, const Batch& batch) {
    std::vector found(std::max<size_t>(1, batch.trees.contexts.size()),
                      std::vector<EdgeIds>(batch.hops.size()));
    const std::array ids = {graph_.IdsOf(0, batch.types[0].vertices),
                            graph_.IdsOf(1, batch.types[1].vertices)};
    const auto tree_of = [&](int type, int64_t position) {
      return batch.trees.grows_apart ? batch.types[type].trees[position] : 0;
    };
    for (size_t hop = 0; hop < batch.hops.size(); ++hop) {
      for (int relation = 0; const EdgeSet& edges : batch.hops[hop]) {
        for (size_t i = 0; i < edges.destinations(); ++i) {
          const int64_t near = Number(edges.first_destination) + static_cast<int64_t>(i);
          for (size_t j = 0; const int64_t id : RichFixture::EdgeIdsOf(edges, i)) {
            const int64_t far = Number(edges.SourcesOf(i)[j++]);
            const auto [near_type, near_id] = End(relation, id, plan.direction, true);
            const auto [far_type, far_id] = End(relation, id, plan.direction, false);
            EXPECT_EQ(std::pair(ids[near_type][near], ids[far_type][far]),
                      std::pair(near_id, far_id));
            EXPECT_EQ(tree_of(near_type, near), tree_of(far_type, far));
            found[tree_of(near_type, near)][hop].emplace(relation, id);
          }
        }
        ++relation;
      }
    }
    return found;
  }

  std::vector<Plan> WholePlans() const {
    std::vector<Plan> plans;
    for (const Direction direction : {Direction::kIncoming, Direction::kOutgoing}) {
      const Plan all{.fanouts = {-1, -1, -1}, .edge_columns = {"id"}, .direction = direction};
      plans.push_back(all);
      plans.emplace_back(all).layout = Layout::kSubgraph;
      plans.emplace_back(all).relation_fanouts = {{0, {0, -1, 0}}, {2, {-1, 0, -1}}};
      const int there = direction == Direction::kIncoming ? 2 : 1;
      EXPECT_EQ(
          plans.emplace_back(all).FollowPath(graph_.schema(), 0, std::array{there, 3 - there, 0}),
          absl::OkStatus());
      plans.push_back(
          {.fanouts = {-1}, .edge_columns = {"id"}, .direction = direction, .induced = true});
      plans.push_back({.edge_columns = {"id"}, .direction = direction, .induced = true});
    }
    return plans;
  }

  RichFixture graph_;
  std::vector<int64_t> ids_;
  std::vector<int64_t> times_;
};

TEST_P(Hops, WholeNeighbourhoodsEqualASlowModel) {
  for (const Plan& plan : WholePlans()) {
    const Batch batch = Must(
        SampleOnce(graph_.router(), Seeds::OfVertices(0, graph_.Find(0, {9, 1, 30, 0})), plan));
    EXPECT_EQ(Found(plan, batch).front(),
              Expected(plan, {{0, 9}, {0, 1}, {0, 30}, {0, 0}}, kNoLimit));
  }
}

TEST_P(Hops, EachTimedSeedGetsAllOfItsPast) {
  for (const Plan& plan : WholePlans()) {
    const auto found = Found(plan, Must(SampleOnce(graph_.router(), Timed(), plan)));
    for (size_t seed = 0; seed < ids_.size(); seed += 4) {
      ASSERT_EQ(found[seed], Expected(plan, {{0, ids_[seed]}}, times_[seed]));
    }
  }
}

TEST_P(Hops, NoSeedReachesItsFuture) {
  for (Plan plan : EveryStrategy({4, 3, 2})) {
    if (plan.strategy == Strategy::kInDegree) continue;
    plan.induced = GetParam() == 3;
    const Batch batch = Must(SampleOnce(graph_.router(), Timed(), plan, GetParam()));
    EXPECT_GT(batch.CountEdges(), 500);
    for (size_t seed = 0; const std::vector<EdgeIds>& tree : Found(plan, batch)) {
      for (const auto& [relation, id] : std::views::join(tree)) {
        ASSERT_TRUE(IsVisible(relation, id, plan.direction, times_[seed]));
      }
      ++seed;
    }
  }
}

TEST_P(Hops, ATimedSeedsTreeDoesNotDependOnTheRanks) {
  const Plan plan{.fanouts = {3, 3}, .edge_columns = {"id"}};
  const auto trees_of = [&](int ranks) {
    std::vector<std::vector<EdgeIds>> trees;
    for (int rank = 0; rank < ranks; ++rank) {
      Batch batch;
      EXPECT_EQ(Timed().Plant({.rank = rank, .world_size = ranks}, graph_.router(), batch),
                absl::OkStatus());
      EXPECT_EQ(BatchBuilder(graph_.router(), plan).Grow(batch), absl::OkStatus());
      trees.append_range(Found(plan, batch));
    }
    return trees;
  };
  EXPECT_EQ(trees_of(1), trees_of(7));
}

TEST_P(Hops, EverySamplerGivesTheSameOnOneAndThreeServers) {
  const LocalCluster one(graph_.path(), 1);
  const LocalCluster three(graph_.path(), 3);
  const std::array clients = {Must(Client::Open({.graph = graph_.path()})),
                              Must(Client::Open(one.Remote())), Must(Client::Open(three.Remote()))};
  const auto expect_same = [&](const auto& seeds, const Plan& plan) {
    const auto batches = [&](int client) {
      const LoaderOptions options{
          .plan = plan, .schedule = {.global_batch_size = 40}, .max_batches = 2, .threads = client};
      return Drain(*Must(Loader::Create(clients[client], seeds, options)));
    };
    EXPECT_TRUE(batches(0) == batches(1) && batches(0) == batches(2));
  };
  std::vector<Plan> plans = EveryStrategy({4, 3});
  plans.append_range(WholePlans());
  for (uint8_t turn = 0; const Plan& plan : plans) {
    const NegativeOptions negatives{2, NegativeOdds{static_cast<uint8_t>(++turn % 3)},
                                    turn % 2 == 0};
    const bool may_be_timed = plan.strategy != Strategy::kInDegree;
    expect_same(Seeds::OfType(graph_.schema(), 0), plan);
    if (may_be_timed) expect_same(Timed(), plan);
    expect_same(Must(EdgeSeeds::OfRelation(
                    graph_.schema(), 0,
                    {.negatives = negatives, .at_own_times = may_be_timed && turn % 4 < 2})),
                plan);
  }
  EXPECT_GT(clients[2]->remote_bytes(), 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Hops, testing::Values(1, 2, 3));

TEST(MetaPath, MustJoinUp) {
  const RichFixture graph(RichGraph::Random(1, 20));
  Plan plan{.fanouts = {1, 1}};
  EXPECT_THAT(plan.FollowPath(graph.schema(), 0, std::array{2, 2}),
              FailsWith("comes to 'relation2' at the type 'type1'"));
  EXPECT_THAT(plan.FollowPath(graph.schema(), 0, std::array{2}), FailsWith("one fanout for each"));
}

TEST(Hubs, AreCutAtTheirTimesAcrossRepliesToo) {
  RichGraph star{{{1000}}, {{}}};
  for (int64_t edge = 0; edge < 300'000; ++edge)
    star.relations[0].list.push_back({edge % 1000, 0, 1, edge});
  RichFixture graph(star);
  const LocalCluster cluster(graph.path(), 1);
  Router router(Must(Client::Open(cluster.Remote())));
  const Seeds seeds =
      Must(Seeds::OfVertices(0, graph.Find(0, {0, 0, 0})).At({199'999, 4, 249'999}));
  const Batch batch = Must(SampleOnce(router, seeds, {.fanouts = {kAllNeighbours}}));
  EXPECT_THAT(std::span(batch.hops[0][0].offsets),
              testing::ElementsAre(0, 200'000, 200'005, 450'005));
}

}  // namespace
}  // namespace khop
