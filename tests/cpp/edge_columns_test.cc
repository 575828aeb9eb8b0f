#include <set>

#include "client/batch_builder.h"
#include "client/exchanges.h"
#include "proto/packing.h"
#include "tests/cpp/batch_bytes.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

// An edge's weight is its place among the model's edges, and its time is the negative of that.
void StoreWeighted(const ModelGraph& model, const Path& out) {
  InputGraph input;
  for (const int size : model.sizes) {
    InputVertices& vertices = input.types.emplace_back(absl::StrCat("type", input.types.size()));
    for (int row = 0; row < size; ++row) vertices.ids.push_back(UserId{row});
  }
  for (const ModelGraph::Edges& edges : model.relations) {
    InputEdges& relation =
        input.relations.emplace_back(absl::StrCat("relation", input.relations.size()),
                                     edges.source_type, edges.destination_type);
    const auto attributes = std::make_shared<Attributes>();
    for (int64_t place = 0; const auto& [source, destination] : edges.pairs) {
      relation.sources.push_back(source);
      relation.destinations.push_back(destination);
      attributes->weights.push_back(static_cast<float>(place));
      attributes->times.push_back(-place++);
    }
    relation.attributes = attributes;
  }
  Must(StoreGraph(std::move(input), {.out = out}));
}

// Every vertex is a seed, in descending order, so that no vertex moves the sampler forwards.
Batch Grow(const Source& source, const Plan& plan) {
  Router router(Must(Client::Open(source)));
  EXPECT_EQ(CheckPlan(router.schema(), plan), absl::OkStatus());
  Batch batch;
  for (const VertexType& type : router.schema().types) {
    VertexSet& seeds = batch.types.emplace_back();
    for (int64_t row = router.schema().tables[type.table].rows(); row-- > 0;)
      seeds.vertices.push_back(Row{row});
  }
  BatchBuilder builder(router, plan);
  // The second round reuses every buffer.
  for (int round = 0; round < 2; ++round) EXPECT_EQ(builder.Grow(batch), absl::OkStatus());
  return batch;
}

void ExpectOwnValues(const ModelGraph::Edges& model, const Batch& batch, const EdgeSet& edges) {
  const auto weights = ValuesOf<float>(edges.columns[0]);
  const auto times = ValuesOf<int64_t>(edges.columns[1]);
  const auto source_ids = ValuesOf<int64_t>(batch.columns[model.source_type]);
  const auto destination_ids = ValuesOf<int64_t>(batch.columns[model.destination_type]);
  ASSERT_EQ(weights.size(), edges.sources.size());
  ASSERT_EQ(times.size(), edges.sources.size());
  // Parallel edges are told apart.
  EXPECT_EQ(std::set(weights.begin(), weights.end()).size(), weights.size());
  EXPECT_EQ(std::set(edges.rows.begin(), edges.rows.end()).size(), weights.size());
  for (size_t destination = 0; destination < edges.destinations(); ++destination) {
    for (int64_t i = edges.offsets[destination]; i < edges.offsets[destination + 1]; ++i) {
      const auto place = static_cast<int64_t>(weights[i]);
      ASSERT_EQ(times[i], -place);
      ASSERT_EQ(model.pairs.at(place).first, source_ids[Number(edges.sources[i])]);
      ASSERT_EQ(model.pairs.at(place).second, destination_ids[destination]);
    }
  }
}

TEST(EdgeColumns, EachSampledEdgeHasItsOwnValuesAndTheDrawsStay) {
  ModelGraph model = ModelGraph::Random(5, 2, 900);
  model.relations[0].pairs.insert(model.relations[0].pairs.end(), 200, {3, 4});
  const ScratchFolder folder = NewFolder();
  StoreWeighted(model, folder.path());
  const LocalCluster cluster(folder.path(), 3);
  Plan plan{.fanouts = {3, kAllNeighbours, 70, 0}, .columns = {{"id", 0}, {"id", 1}}};
  const Batch plain = Grow({.graph = folder.path()}, plan);
  plan.edge_columns = {"weight", "time"};
  Batch batch = Grow({.graph = folder.path()}, plan);
  EXPECT_TRUE(BytesOf(Grow(cluster.Remote(), plan)) == BytesOf(batch));
  EXPECT_EQ(batch.CountBytes(), plain.CountBytes() + (8 + 4 + 8) * batch.CountEdges());
  for (std::vector<EdgeSet>& hop : batch.hops) {
    for (size_t relation = 0; relation < hop.size(); ++relation) {
      ExpectOwnValues(model.relations[relation], batch, hop[relation]);
      hop[relation].columns.clear();
    }
  }
  EXPECT_TRUE(BytesOf(batch) == BytesOf(plain));
}

TEST(EdgeColumns, AHubsRowsArriveInManyPieces) {
  ModelGraph model{{2}, {{}}};
  model.relations[0].pairs.assign(300'000, {0, 1});
  const ScratchFolder folder = NewFolder();
  StoreWeighted(model, folder.path());
  const LocalCluster cluster(folder.path(), 1);
  const Batch batch =
      Grow(cluster.Remote(),
           {.fanouts = {kAllNeighbours}, .columns = {{"id"}}, .edge_columns = {"weight", "time"}});
  EXPECT_EQ(batch.CountEdges(), 300'000);
  ExpectOwnValues(model.relations[0], batch, batch.hops[0][0]);
}

TEST(EdgeColumns, APlanNeedsThemInSomeRelation) {
  const ScratchFolder folder = NewFolder();
  const Schema schema = ModelGraph::Random(1, 1, 20).Store({.out = folder.path()});
  EXPECT_THAT(CheckPlan(schema, {.edge_columns = {"weight"}}),
              FailsWith("'relation0' have no 'weight'"));
}

TEST(EdgeColumns, AReplyMustHoldARowForEachEdgeIfAndOnlyIfAsked) {
  const std::array rows = {Row{0}, Row{1}};
  const std::array runs = {RowRun{0, 1}};
  const auto is_complete = [&](bool asked, size_t given) {
    Neighbours out;
    const SampleTask task{{.with_edge_rows = asked}, {rows, runs}, &out};
    SampleExchange exchange({&task, 1});
    rpc::SampleReply reply;
    Pack<int64_t>(std::array{int64_t{2}}, *reply.mutable_counts());
    Pack<Row>(rows, *reply.mutable_neighbours());
    Pack<Row>({rows.data(), given}, *reply.mutable_edge_rows());
    return exchange.Accept(reply).ok() && exchange.IsComplete();
  };
  EXPECT_TRUE(is_complete(true, 2));
  EXPECT_FALSE(is_complete(true, 1));
  EXPECT_FALSE(is_complete(true, 0));
  EXPECT_FALSE(is_complete(false, 2));
}

}  // namespace
}  // namespace khop
