#include "client/aggregate.h"

#include <hwy/targets.h>

#include <cmath>
#include <numeric>
#include <random>

#include "client/edge_blocks.h"
#include "proto/limits.h"
#include "proto/packing.h"
#include "server/request_checks.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

constexpr std::array kReductions = {Reduction::kSum, Reduction::kMean, Reduction::kMin,
                                    Reduction::kMax};

// One type, whose ids are its rows.
class Featured {
 public:
  using Pairs = std::vector<std::pair<InputRow, InputRow>>;

  // Only float32 gets features that the others could not hold.
  Featured(int size, int width, const Pairs& pairs, Dtype type = Dtype::kFloat32)
      : width_(width), sources_(size) {
    InputGraph input;
    InputVertices& vertices = input.types.emplace_back("node");
    InputEdges& edges = input.relations.emplace_back("edge");
    std::mt19937_64 random(width);
    for (int i = 0; i < size * width; ++i) {
      const auto whole = static_cast<float>(static_cast<int>(random() % 255) - 127);
      features_.push_back(type == Dtype::kFloat32 ? whole / 7 : std::ldexp(whole, i % 3 * 8 - 20));
    }
    for (int row = 0; row < size; ++row) ids_.push_back(UserId{row});
    vertices.ids.append(ids_);
    vertices.attributes.features.width = width;
    vertices.attributes.features.values.append(features_);
    for (const auto& [source, destination] : pairs) {
      edges.sources.push_back(source);
      edges.destinations.push_back(destination);
      sources_[destination].push_back(source);
    }
    Must(StoreGraph(std::move(input), {.out = path(), .feature_type = type}));
  }

  const Path& path() const { return folder_.path(); }

  // Bit for bit, since these sums are exact in float64.
  void ExpectExact(Router& router, Reduction reduction) const {
    const Aggregates found =
        Must(Aggregate(router, {.reduction = reduction}, Must(router.Find(0, ids_))));
    for (size_t row = 0; row < ids_.size(); ++row) {
      ASSERT_EQ(found.counts[row], sources_[row].size());
      ASSERT_TRUE(std::ranges::equal(found.Of(row), Slowly(reduction, sources_[row])))
          << kReductionNames[std::to_underlying(reduction)] << " of " << row;
    }
  }

 private:
  std::vector<float> Slowly(Reduction reduction, const std::vector<InputRow>& sources) const {
    std::vector<double> row(width_);
    for (size_t i = 0; i < sources.size(); ++i) {
      for (int column = 0; column < width_; ++column) {
        const double value = features_[sources[i] * width_ + column];
        double& so_far = row[column];
        so_far = i == 0                         ? value
                 : reduction == Reduction::kMin ? std::min(so_far, value)
                 : reduction == Reduction::kMax ? std::max(so_far, value)
                                                : so_far + value;
      }
    }
    if (reduction == Reduction::kMean && !sources.empty()) {
      for (double& value : row) value *= 1.0 / static_cast<double>(sources.size());
    }
    return {row.begin(), row.end()};
  }

  int width_;
  std::vector<UserId> ids_;
  std::vector<float> features_;
  std::vector<std::vector<InputRow>> sources_;
  ScratchFolder folder_ = NewFolder();
};

TEST(Aggregate, IsExactForEachTypeOfFeatureOnEachInstructionSet) {
  const ModelGraph shape = ModelGraph::Random(1, 1, 800);
  for (const Dtype type : kFeatureTypes) {
    // Whole steps, whole vectors and a rest.
    const Featured graph(shape.sizes[0], 75, shape.relations[0].pairs, type);
    Router router(Must(Client::Open({.graph = graph.path()})));
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      for (const Reduction reduction : kReductions) graph.ExpectExact(router, reduction);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Aggregate, IsTheSameOnAnyClusterAndAfterAFailover) {
  const ModelGraph shape = ModelGraph::Random(2, 1, 800);
  const Featured graph(shape.sizes[0], 3, shape.relations[0].pairs);
  const LocalCluster one(graph.path(), 1);
  LocalCluster three(graph.path(), 3);
  const std::unique_ptr<ShardServer> replica = three.Serve({1, 3});
  Source mixed = three.Remote();
  mixed.local_shards = Must(LocalShards::Parse("0,2"));
  for (const Source& source : {one.Remote(), mixed}) {
    Router router(Must(Client::Open(source)));
    for (const Reduction reduction : kReductions) graph.ExpectExact(router, reduction);
  }
  Router router(Must(Client::Open(three.Remote())));
  for (const Reduction reduction : kReductions) {
    graph.ExpectExact(router, reduction);
    three.servers[1].reset();
  }
}

TEST(Aggregate, SplitsAHubAndManyVerticesIntoCallsWithoutMovingFeatures) {
  constexpr int kSize = 300;
  constexpr int kWidth = 2048;
  constexpr size_t kCallRows = MaxReducedRows(kWidth);
  Featured::Pairs pairs;
  for (size_t i = 0; i < kCallRows + 100; ++i) pairs.emplace_back(i % kSize, 0);
  for (size_t i = 0; i < kCallRows + 100; ++i) pairs.emplace_back(i % kSize, 1 + i % 7);
  const Featured graph(kSize, kWidth, pairs);
  const LocalCluster cluster(graph.path(), 1);
  Router router(Must(Client::Open(cluster.Remote())));
  graph.ExpectExact(router, Reduction::kMean);
  EXPECT_LT(router.client().remote_bytes(), kSize * kWidth * sizeof(float) / 4);

  const auto stored = Must(StoredGraph::Open(graph.path()));
  rpc::ReduceRequest request;
  rpc::ReduceRequest::Task& task = *request.add_tasks();
  task.set_column(stored->schema().tables[0].ColumnIndex(kFeaturesColumn));
  Pack<int64_t>(std::vector<int64_t>(kCallRows + 1), *task.mutable_sizes());
  EXPECT_THAT(CheckRequest(*stored, request), FailsWith("values, and the limit is"));

  const std::vector hubs(100, Must(router.Find(0, std::array{UserId{0}})).front());
  size_t next = 0;
  ASSERT_OK(ForEachBlock(router, {}, hubs, hubs.size(), [&](RowRun block) {
    EXPECT_EQ(block.begin, std::exchange(next, next + block.size));
    EXPECT_LE(block.size * kCallRows, kMaxCallRows);
    return absl::OkStatus();
  }));
  EXPECT_EQ(next, hubs.size());
}

}  // namespace
}  // namespace khop
