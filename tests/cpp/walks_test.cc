#include "client/walks.h"

#include <map>
#include <numeric>

#include "tests/cpp/chi_square.h"
#include "tests/cpp/rich_graph.h"

namespace khop {
namespace {

using Trail = std::vector<int64_t>;

// With one-way, parallel and weightless edges, a loop, and the dead ends 5 and, by weight, 6. The
// sums of 3's weights show only the first.
RichGraph SmallGraph(bool has_times) {
  const std::vector<RichGraph::Edge> within = {
      {0, 1, 2},     {0, 1, 1},     {0, 2, 1},     {0, 3, 4}, {0, 4, 0},
      {0, 6, 1},     {1, 0, 1},     {1, 1, 2},     {1, 2, 3}, {1, 5, 1},
      {2, 1, 1e-38}, {2, 3, 3e-38}, {2, 4, 2e-38}, {3, 0, 1}, {3, 2, 1e-30},
      {3, 4, 2e-30}, {4, 0, 1},     {4, 2, 1},     {4, 5, 0}, {6, 0, 0}};
  RichGraph graph{{{7}, {3}},
                  {{0, 0, within},
                   {0, 1, {{0, 0, 1}, {0, 1, 3}, {0, 2, 1}, {1, 1, 1}, {2, 0, 2}, {2, 2, 1}}},
                   {1, 0, {{0, 0, 1}, {0, 1, 2}, {0, 5, 1}, {1, 2, 1}, {1, 1, 1}}}}};
  for (RichGraph::Edges& edges : graph.relations) {
    edges.has_times = has_times;
    // Against the order of the vertices.
    for (int64_t time = 0; RichGraph::Edge& edge : edges.list) edge.time = --time;
  }
  return graph;
}

// The chance of every walk, straight from the definition.
class Odds {
 public:
  Odds(const RichGraph& graph, const WalkOptions& options) : graph_(graph), options_(options) {
    Extend({0}, -1, 1);
  }

  std::map<Trail, double> chances;

 private:
  std::vector<std::pair<int64_t, double>> WaysFrom(int64_t vertex, size_t step) const {
    const int relation = options_.path.empty() ? 0 : options_.path[step % options_.path.size()];
    std::vector<std::pair<int64_t, double>> ways;
    for (auto [from, to, weight, time] : graph_.relations[relation].list) {
      if (options_.direction == Direction::kIncoming) std::swap(from, to);
      if (from == vertex) ways.emplace_back(to, options_.weighted ? weight : 1);
    }
    return ways;
  }

  void Extend(const Trail& trail, int64_t before, double chance) {
    if (trail.size() > options_.length) {
      chances[trail] += chance;
      return;
    }
    const auto longer = [&](int64_t next) {
      Trail more = trail;
      more.push_back(next);
      return more;
    };
    Extend(longer(trail.front()), -1, chance * options_.restart);
    chance *= 1 - options_.restart;
    double total = 0;
    auto ways = WaysFrom(trail.back(), trail.size() - 1);
    for (auto& [next, weight] : ways) {
      if (next == before) {
        weight /= options_.p;
      } else if (before >= 0 &&
                 !std::ranges::contains(WaysFrom(next, 0) | std::views::keys, before)) {
        weight /= options_.q;
      }
      total += weight;
    }
    if (total == 0) chances[trail] += chance;
    for (const auto& [next, weight] : ways) {
      if (weight > 0) Extend(longer(next), trail.back(), chance * weight / total);
    }
  }

  const RichGraph& graph_;
  const WalkOptions& options_;
};

void ExpectExactOdds(RichFixture& graph, WalkOptions options) {
  SCOPED_TRACE(absl::StrCat("p=", options.p, " q=", options.q, " weighted=", options.weighted));
  options.length = 3;
  options.as_ids = true;
  const std::vector starts(20'000, graph.Find(0, {0}).front());
  const Walks walks = Must(Walk(graph.router(), options, starts));
  std::map<Trail, double> counts;
  for (size_t i = 0; i < starts.size(); ++i) {
    ++counts[Trail(std::from_range, walks.Of(i))];
    ASSERT_EQ(walks.entries[4 * i + 3], walks.Of(i).back());
  }
  EXPECT_LT(DeviationsFrom(Odds(graph.model, options).chances, counts), kMaxDeviations);
}

TEST(Walks, HaveTheExactOdds) {
  RichFixture graph(SmallGraph(false));
  for (const bool weighted : {false, true}) {
    ExpectExactOdds(graph, {.weighted = weighted});
    ExpectExactOdds(graph, {.direction = Direction::kIncoming, .weighted = weighted});
    ExpectExactOdds(graph, {.weighted = weighted, .restart = 0.3});
    ExpectExactOdds(graph, {.path = {1, 2}, .weighted = weighted});
    ExpectExactOdds(graph, {.path = {0, 2, 1}, .direction = Direction::kIncoming});
  }
}

TEST(Walks, OfNode2VecHaveTheExactOddsForAnyPAndQ) {
  RichFixture graph(SmallGraph(false));
  // Rejection alone, a share of exact steps, and nearly all exact.
  const std::vector<std::pair<double, double>> biases = {
      {0.5, 2}, {4, 0.25}, {3, 1}, {0.01, 2}, {0.005, 1}, {1e-100, 0.5}, {1e30, 3}, {1e50, 1e-50}};
  for (const auto& [p, q] : biases) {
    ExpectExactOdds(graph, {.p = p, .q = q});
    ExpectExactOdds(graph, {.weighted = true, .p = p, .q = q});
  }
  ExpectExactOdds(graph, {.p = 0.3, .q = 3, .restart = 0.3});
  ExpectExactOdds(graph, {.direction = Direction::kIncoming, .p = 0.01, .q = 3});
  RichFixture timed(SmallGraph(true), /*wide_edges=*/true);
  ExpectExactOdds(timed, {.weighted = true, .p = 0.01, .q = 3});
}

TEST(Walks, AreTheSameOnAnyClusterAndInAnySlices) {
  RichFixture graph(RichGraph::Random(5, 600));
  // More than walk in lockstep on a mapped graph.
  std::vector<Vertex> starts(5000);
  for (size_t i = 0; i < starts.size(); ++i) starts[i] = static_cast<Vertex>(Mix(i) % 300);
  const LocalCluster one(graph.path(), 1);
  const LocalCluster three(graph.path(), 3);
  Source mixed = three.Remote();
  mixed.local_shards = Must(LocalShards::Parse("0,2"));
  std::vector<Router> routers;
  for (const Source& source : {one.Remote(), three.Remote(), mixed}) {
    routers.emplace_back(Must(Client::Open(source)));
  }
  for (const WalkOptions& options :
       std::vector<WalkOptions>{{.length = 6, .restart = 0.2, .as_ids = true},
                                {.length = 5, .path = {0, 1, 2}, .weighted = true},
                                {.length = 3, .weighted = true, .p = 0.05, .q = 2, .seed = 9}}) {
    const Walks whole = Must(Walk(graph.router(), options, starts));
    EXPECT_LT(std::ranges::min(whole.lengths), std::ranges::max(whole.lengths));
    for (Router& router : routers) {
      const Walks walks = Must(Walk(router, options, starts));
      EXPECT_TRUE(std::ranges::equal(walks.entries, whole.entries));
      EXPECT_TRUE(std::ranges::equal(walks.lengths, whole.lengths));
      EXPECT_GT(router.client().stats().requests, 0);
    }
    const Walks slice = Must(Walk(graph.router(), options, std::span(starts).subspan(777), 777));
    EXPECT_TRUE(
        std::ranges::equal(slice.entries, std::span(whole.entries).last(slice.entries.size())));
    WalkOptions other = options;
    ++other.seed;
    EXPECT_FALSE(
        std::ranges::equal(Must(Walk(graph.router(), other, starts)).entries, whole.entries));
  }
}

TEST(Walks, RefuseWhatHasNoMeaning) {
  RichFixture graph(SmallGraph(false));
  const auto walk = [&](const WalkOptions& options, Vertex start = {}) {
    return Walk(graph.router(), options, {&start, 1}).status();
  };
  ASSERT_OK(walk({.length = 1, .path = {1}}));
  EXPECT_THAT(walk({.length = 2, .path = {1}}), FailsWith("the meta-path comes to 'relation1'"));
  EXPECT_THAT(walk({.length = 2, .type = 1}), FailsWith("give a meta-path"));
  EXPECT_THAT(walk({.length = 2, .path = {3}}), FailsWith("no relation number 3"));
  EXPECT_THAT(walk({.length = 2, .path = {1, 2}, .p = 2}), FailsWith("p and q need"));
  EXPECT_THAT(walk({.length = 1, .path = {1}, .restart = 0.1}), FailsWith("a restart needs"));
  EXPECT_THAT(walk({.length = -1}), FailsWith("steps, not -1"));
  EXPECT_THAT(walk({.q = 0}), FailsWith("0 does not"));
  EXPECT_THAT(walk({.restart = NAN}), FailsWith("from 0 to 1"));
  EXPECT_THAT(walk({}, Vertex{7}), FailsWith("no vertex of the type"));
}

}  // namespace
}  // namespace khop
