#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "tests/cpp/support.h"

namespace khop {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;

// The sampler as docs/sampling.md states it, in the plainest containers.
class SlowSampler {
 public:
  struct Result {
    std::vector<std::vector<InputRow>> vertices;
    // By hop and relation: (source, destination) as positions.
    std::vector<std::vector<std::vector<std::pair<int64_t, int64_t>>>> edges;
  };

  SlowSampler(const ModelGraph& graph, Router& router) : graph_(graph) {
    for (int type = 0; type < graph.sizes.size(); ++type) {
      std::vector<UserId> ids(graph.sizes[type]);
      for (InputRow row = 0; row < ids.size(); ++row) ids[row] = ModelGraph::IdOf(row);
      numbers_.push_back(Must(router.Find(type, ids)));
    }
  }

  Result Sample(std::vector<InputRow> seeds, const Plan& plan, StepId id) const {
    Result result{.vertices = {std::move(seeds)}};
    result.vertices.resize(graph_.sizes.size());
    std::vector<size_t> expanded(graph_.sizes.size());
    for (int hop = 0; hop < plan.fanouts.size(); ++hop) {
      const auto before = result.vertices;
      std::vector<std::vector<std::pair<InputRow, int64_t>>> drawn(graph_.relations.size());
      std::vector<std::map<Vertex, InputRow>> reached(graph_.sizes.size());
      for (int relation = 0; relation < drawn.size(); ++relation) {
        const ModelGraph::Edges& edges = graph_.relations[relation];
        const std::vector<InputRow>& frontier = before[edges.destination_type];
        for (size_t i = expanded[edges.destination_type]; i < frontier.size(); ++i) {
          for (const InputRow source :
               Draw(edges, frontier[i], plan.fanouts[hop], SampleKey(id, hop, relation))) {
            drawn[relation].emplace_back(source, i);
            reached[edges.source_type][numbers_[edges.source_type][source]] = source;
          }
        }
      }
      for (size_t type = 0; type < reached.size(); ++type) {
        if (plan.layout == Layout::kSubgraph) expanded[type] = before[type].size();
        for (const auto& [number, row] : reached[type]) {
          if (!std::ranges::contains(before[type], row)) result.vertices[type].push_back(row);
        }
      }
      auto& hop_edges = result.edges.emplace_back(drawn.size());
      for (size_t relation = 0; relation < drawn.size(); ++relation) {
        const auto& sources = result.vertices[graph_.relations[relation].source_type];
        for (const auto& [row, destination] : drawn[relation]) {
          hop_edges[relation].emplace_back(std::ranges::find(sources, row) - sources.begin(),
                                           destination);
        }
      }
    }
    return result;
  }

 private:
  std::vector<InputRow> Draw(const ModelGraph::Edges& edges, InputRow vertex, int64_t fanout,
                             uint64_t key) const {
    std::vector<InputRow> all;
    for (const auto& [source, destination] : edges.pairs) {
      if (destination == vertex) all.push_back(source);
    }
    std::ranges::sort(all, {}, [&](InputRow row) { return numbers_[edges.source_type][row]; });
    if (fanout == kAllNeighbours || all.size() <= fanout) return all;
    const uint64_t vertex_key = Derive(key, numbers_[edges.destination_type][vertex]);
    std::set<size_t> taken;
    std::vector<InputRow> sample;
    for (size_t j = all.size() - fanout; j < all.size(); ++j) {
      size_t index = ScaleBelow(Derive(vertex_key, sample.size()), j + 1);
      if (taken.contains(index)) index = j;
      taken.insert(index);
      sample.push_back(all[index]);
    }
    return sample;
  }

  const ModelGraph& graph_;
  std::vector<std::vector<Vertex>> numbers_;
};

std::vector<std::pair<int64_t, int64_t>> PairsOf(const EdgeSet& edges) {
  std::vector<std::pair<int64_t, int64_t>> pairs;
  for (size_t i = 0; i < edges.destinations(); ++i) {
    for (const Position source : edges.SourcesOf(i)) {
      pairs.emplace_back(Number(source), Number(edges.first_destination) + i);
    }
  }
  return pairs;
}

// The batch's columns are each type's ids and features.
void ExpectEqual(const Batch& batch, const SlowSampler::Result& expected) {
  for (int type = 0; type < expected.vertices.size(); ++type) {
    std::vector<UserId> ids;
    std::vector<float> features;
    for (const InputRow row : expected.vertices[type]) {
      ids.push_back(ModelGraph::IdOf(row));
      for (int i = 0; i < ModelGraph::kFeatureWidth; ++i) {
        features.push_back(ModelGraph::FeatureOf(type, row, i));
      }
    }
    const size_t column = size_t{2} * type;
    EXPECT_TRUE(std::ranges::equal(ValuesOf<UserId>(batch.columns[column]), ids));
    EXPECT_TRUE(std::ranges::equal(ValuesOf<float>(batch.columns[column + 1]), features));
  }
  for (size_t hop = 0; hop < expected.edges.size(); ++hop) {
    for (size_t relation = 0; relation < expected.edges[hop].size(); ++relation) {
      EXPECT_EQ(PairsOf(batch.hops[hop][relation]), expected.edges[hop][relation]);
    }
  }
}

TEST(Sampler, MatchesASlowModelOnRandomGraphs) {
  constexpr std::array<int64_t, 7> kFanouts = {0, 1, 2, 3, 7, 70, kAllNeighbours};
  int64_t edges_compared = 0;
  for (uint64_t seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const int types = 1 + static_cast<int>(seed % 3);
    const ModelGraph graph = ModelGraph::Random(seed, types, seed % 4 == 0 ? 1200 : 40);
    const ScratchFolder folder = NewFolder();
    graph.Store({.out = folder.path(), .wide_edges = seed % 5 == 0});
    const auto client = Must(Client::Open({.graph = folder.path()}));
    Router router(client);
    const SlowSampler model(graph, router);

    LoaderOptions options{
        .plan = {.layout = seed % 2 == 0 ? Layout::kBlocks : Layout::kSubgraph},
        .schedule = {.global_batch_size = 1 + static_cast<int>(random() % 12), .seed = seed},
        .epochs = 3};
    for (size_t hops = 1 + random() % 3; hops > 0; --hops) {
      options.plan.fanouts.push_back(kFanouts[random() % kFanouts.size()]);
    }
    for (int type = 0; type < types; ++type) {
      options.plan.columns.push_back({.name = "id", .type = type});
      options.plan.columns.push_back({.name = "features", .type = type});
    }
    const auto loader = TrainLoader(client, options);
    for (int step = 0; step < 3; ++step) {
      const auto batch = Must(loader->Next());
      std::vector<InputRow> seeds(batch->seed_ordinals.size());
      for (size_t i = 0; i < seeds.size(); ++i) {
        while (ModelGraph::IdOf(seeds[i]) != ValuesOf<UserId>(batch->columns[0])[i]) ++seeds[i];
      }
      ExpectEqual(*batch, model.Sample(seeds, options.plan, batch->id));
      edges_compared += batch->CountEdges();
    }
  }
  EXPECT_GT(edges_compared, 10'000);
}

class SixVertices : public testing::Test {
 protected:
  using Pairs = std::vector<std::pair<InputRow, InputRow>>;

  // Each hop's edges, as input rows, from the seed 0.
  std::vector<Pairs> Hops(Layout layout) {
    const ModelGraph graph{{6}, {{.pairs = {{1, 0}, {2, 0}, {0, 1}, {3, 1}, {2, 2}, {4, 3}}}}};
    graph.Store({.out = folder_.path()});
    const auto client = Must(Client::Open({.graph = folder_.path()}));
    Router router(client);
    const std::array seed = {ModelGraph::IdOf(0)};
    const auto loader = Must(Loader::Create(
        client, Must(Seeds::OfIds(router, 0, seed)),
        {.plan = {{kAllNeighbours, kAllNeighbours}, layout, {{.name = "features"}}}}));
    const auto batch = Must(loader->Next());
    const auto row_at = [&](int64_t position) {
      const float first = ValuesOf<float>(batch->columns[0])[position * ModelGraph::kFeatureWidth];
      return static_cast<InputRow>(first / ModelGraph::FeatureOf(0, 1, 0));
    };
    std::vector<Pairs> hops;
    for (const std::vector<EdgeSet>& hop : batch->hops) {
      Pairs& pairs = hops.emplace_back();
      for (const auto& [from, to] : PairsOf(hop[0])) pairs.emplace_back(row_at(from), row_at(to));
    }
    return hops;
  }

  ScratchFolder folder_ = NewFolder();
};

TEST_F(SixVertices, BlocksSampleTheSeedAgain) {
  EXPECT_THAT(
      Hops(Layout::kBlocks),
      ElementsAre(UnorderedElementsAreArray(Pairs{{1, 0}, {2, 0}}),
                  UnorderedElementsAreArray(Pairs{{1, 0}, {2, 0}, {0, 1}, {3, 1}, {2, 2}})));
}

TEST_F(SixVertices, SubgraphExpandsOnlyNewVertices) {
  EXPECT_THAT(Hops(Layout::kSubgraph),
              ElementsAre(UnorderedElementsAreArray(Pairs{{1, 0}, {2, 0}}),
                          UnorderedElementsAreArray(Pairs{{0, 1}, {3, 1}, {2, 2}})));
}

}  // namespace
}  // namespace khop
