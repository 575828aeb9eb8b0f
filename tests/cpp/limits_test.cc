#include "proto/limits.h"

#include <grpcpp/grpcpp.h>

#include <thread>

#include "base/random.h"
#include "base/rpc.h"
#include "client/batch_builder.h"
#include "client/portions.h"
#include "proto/packing.h"
#include "server/rpc_limits.h"
#include "server/shard_service.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

MATCHER_P(IsRefusedFor, text, "") {
  return absl::IsInvalidArgument(arg) && arg.message().contains(text);
}

template <typename Reply>
absl::Status ReadToEnd(grpc::ClientReader<Reply>& reader) {
  for (Reply reply; reader.Read(&reply);) {
  }
  return FromGrpc(reader.Finish());
}

// One hub with more parallel edges than the largest fanout.
class LimitsTest : public testing::Test {
 protected:
  static constexpr int kHubEdges = kMaxFanout + 50'000;

  static Schema StoreStar(const Path& path) {
    ModelGraph star{{1000}, {{}}};
    auto& pairs = star.relations[0].pairs;
    for (int edge = 0; edge < kHubEdges; ++edge) pairs.emplace_back(edge % 1000, 0);
    for (int edge = 0; edge < 3000; ++edge) pairs.emplace_back(edge % 997, 1 + edge % 900);
    return star.Store({.out = path});
  }

  void Serve(const Capacity& capacity = {}) {
    service_ = std::make_shared<ShardService>(Must(StoredGraph::Open(folder_.path())), capacity);
    service_->Introduce({}, folder_.path());
    server_ = Must(RpcServer::Start({"127.0.0.1"}, service_, {}, kShardRpcLimits));
    stub_ = Connect();
  }

  std::unique_ptr<rpc::Shard::Stub> Connect() const {
    return rpc::Shard::NewStub(OpenChannel(server_->address().ToString()));
  }

  rpc::SampleRequest SampleOf(size_t hubs, int64_t fanout, size_t tasks = 1) const {
    rpc::SampleRequest request;
    request.set_fingerprint(schema_.fingerprint);
    for (size_t i = 0; i < tasks; ++i) {
      rpc::SampleRequest::Task& task = *request.add_tasks();
      task.set_fanout(fanout);
      Pack<Vertex>(std::vector(hubs, hub_), *task.mutable_vertices());
    }
    return request;
  }

  rpc::GatherRequest GatherOf(size_t rows, size_t columns) const {
    rpc::GatherRequest request;
    request.set_fingerprint(schema_.fingerprint);
    rpc::GatherRequest::Task& task = *request.add_tasks();
    task.set_table(schema_.types[0].table);
    task.mutable_columns()->resize(columns, schema_.VerticesOf(0).ColumnIndex(kFeaturesColumn));
    Pack<Row>(std::vector(rows, Row{0}), *task.mutable_rows());
    return request;
  }

  rpc::ReduceRequest ReductionOf(const std::vector<int64_t>& sizes, size_t rows) const {
    rpc::ReduceRequest request;
    request.set_fingerprint(schema_.fingerprint);
    rpc::ReduceRequest::Task& task = *request.add_tasks();
    task.set_table(schema_.types[0].table);
    task.set_column(schema_.VerticesOf(0).ColumnIndex(kFeaturesColumn));
    Pack<int64_t>(sizes, *task.mutable_sizes());
    Pack<Row>(std::vector(rows, Row{0}), *task.mutable_rows());
    return request;
  }

  absl::Status Call(const rpc::ReduceRequest& request) const {
    grpc::ClientContext context;
    return ReadToEnd(*stub_->Reduce(&context, request));
  }
  absl::Status Call(const rpc::SampleRequest& request) const {
    grpc::ClientContext context;
    return ReadToEnd(*stub_->Sample(&context, request));
  }
  absl::Status Call(const rpc::GatherRequest& request) const {
    grpc::ClientContext context;
    return ReadToEnd(*stub_->Gather(&context, request));
  }

  void AwaitCalls(int calls) const {
    while (service_->admission().load().calls != calls) std::this_thread::yield();
  }

  // Through two servers as from the mapped graph, with a query for each list of vertices.
  void ExpectSameSamples(const SampleSpec& spec, const std::vector<std::vector<Vertex>>& lists) {
    const LocalCluster cluster(folder_.path(), 2);
    Router remote(Must(Client::Open(cluster.Remote())));
    const auto sample = [&](Router& router) {
      std::vector<Buffer<int64_t>> offsets(lists.size());
      std::vector<Buffer<Row>> rows(lists.size());
      std::vector<SampleQuery> queries;
      queries.reserve(lists.size());
      for (size_t i = 0; i < lists.size(); ++i) {
        queries.push_back({spec, lists[i], &offsets[i], {}, &rows[i]});
      }
      EXPECT_EQ(router.Sample(queries), absl::OkStatus());
      uint64_t digest = 0;
      const auto add = [&](const auto& values) {
        for (const auto value : values) digest = Derive(digest, static_cast<uint64_t>(value));
      };
      for (size_t i = 0; i < lists.size(); ++i) {
        add(offsets[i]);
        add(rows[i]);
        std::ranges::for_each(queries[i].pieces, add);
      }
      return digest;
    };
    EXPECT_EQ(sample(remote), sample(mapped_));
  }

  // In an order that goes back and forth between the shards.
  static std::vector<Vertex> Scattered(size_t count) {
    std::vector<Vertex> vertices(count);
    for (size_t i = 0; i < count; ++i) vertices[i] = static_cast<Vertex>(Mix(i / 3) % 1000);
    return vertices;
  }

  ScratchFolder folder_ = NewFolder();
  Schema schema_ = StoreStar(folder_.path());
  Router mapped_{Must(Client::Open({.graph = folder_.path()}))};
  Vertex hub_ = Must(mapped_.Find(0, std::array{ModelGraph::IdOf(0)})).front();
  Vertex leaf_ = Must(mapped_.Find(0, std::array{ModelGraph::IdOf(1)})).front();
  std::shared_ptr<ShardService> service_;
  std::unique_ptr<RpcServer> server_;
  std::unique_ptr<rpc::Shard::Stub> stub_;
};

TEST_F(LimitsTest, ASampleIsTakenUpToEachLimitAndRefusedPastIt) {
  Serve();
  ASSERT_OK(Call(SampleOf(kMaxCallRows, 0)));
  EXPECT_THAT(Call(SampleOf(kMaxCallRows / 2 + 1, 0, 2)), IsRefusedFor("1048578 vertices"));
  ASSERT_OK(Call(SampleOf(1, 1, kMaxCallTasks)));
  EXPECT_THAT(Call(SampleOf(1, 1, kMaxCallTasks + 1)), IsRefusedFor("1025 tasks"));
  ASSERT_OK(Call(SampleOf(1, kMaxFanout)));
  EXPECT_THAT(Call(SampleOf(1, kMaxFanout + 1)), IsRefusedFor("fanout 1048577"));
  ASSERT_OK(Call(SampleOf(kMaxCallEdges / kHubEdges, kAllNeighbours)));
  EXPECT_THAT(Call(SampleOf(kMaxCallEdges / kHubEdges + 1, kAllNeighbours)), IsRefusedFor("edges"));
  EXPECT_THAT(Call(SampleOf(kMaxCallRows, kAllNeighbours)), IsRefusedFor("edges"));
  rpc::SampleRequest skipping = SampleOf(1, kAllNeighbours);
  skipping.mutable_tasks(0)->set_skipped_edges(kHubEdges + 1);
  EXPECT_THAT(Call(skipping), IsRefusedFor("too few to skip"));
  skipping.mutable_tasks(0)->set_fanout(5);
  EXPECT_THAT(Call(skipping), IsRefusedFor("can skip"));
}

TEST_F(LimitsTest, GathersLookUpsAndPlansPastALimitAreRefused) {
  Serve();
  ASSERT_OK(Call(GatherOf(kMaxCallRows, 1)));
  EXPECT_THAT(Call(GatherOf(kMaxCallRows + 1, 1)), IsRefusedFor("1048577 rows"));
  ASSERT_OK(Call(GatherOf(1, kMaxTaskColumns)));
  EXPECT_THAT(Call(GatherOf(1, kMaxTaskColumns + 1)), IsRefusedFor("65 columns"));
  EXPECT_THAT(Call(GatherOf(kMaxCallRows, 13)), IsRefusedFor("bytes"));
  rpc::FindRequest find;
  find.set_fingerprint(schema_.fingerprint);
  find.mutable_ids()->resize(kMaxCallRows + 1, 0);
  grpc::ClientContext context;
  EXPECT_THAT(ReadToEnd(*stub_->Find(&context, find)), IsRefusedFor("1048577 ids"));

  ASSERT_OK(CheckPlan(schema_, {.fanouts = std::vector<int64_t>(1024, 1)}));
  EXPECT_THAT(CheckPlan(schema_, {.fanouts = std::vector<int64_t>(1025, 1)}), IsRefusedFor("hops"));
  EXPECT_THAT(CheckPlan(schema_, {.fanouts = {kMaxFanout + 1}}), IsRefusedFor("take `all`"));
}

TEST_F(LimitsTest, AReductionPastALimitOrWithWrongGroupsIsRefused) {
  Serve();
  ASSERT_OK(Call(ReductionOf({kMaxCallRows}, kMaxCallRows)));
  EXPECT_THAT(Call(ReductionOf({kMaxCallRows, 0}, kMaxCallRows)), IsRefusedFor("1048577 rows"));
  EXPECT_THAT(Call(ReductionOf(std::vector<int64_t>(kMaxCallRows + 1), 0)), IsRefusedFor("groups"));
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{2}, {2, 2}, {4, -1}}) {
    EXPECT_THAT(Call(ReductionOf(sizes, 3)), IsRefusedFor("do not add up"));
  }
  rpc::ReduceRequest request = ReductionOf({1}, 1);
  request.mutable_tasks(0)->set_column(schema_.VerticesOf(0).ColumnIndex(kIdColumn));
  EXPECT_THAT(Call(request), IsRefusedFor("holds integers"));
  request.mutable_tasks(0)->set_reduction(static_cast<rpc::ReduceRequest::Reduction>(256));
  EXPECT_THAT(Call(request), IsRefusedFor("no reduction number 256"));
}

TEST_F(LimitsTest, ARequestOfManyTinyFieldsIsRefusedUnparsed) {
  Serve();
  rpc::SampleRequest empty_tasks;
  for (int i = 0; i < 300'000; ++i) empty_tasks.add_tasks();
  EXPECT_THAT(Call(empty_tasks), IsRefusedFor("more fields"));
  EXPECT_THAT(Call(GatherOf(1, 300'000)), IsRefusedFor("more fields"));
  rpc::SampleRequest unknown = SampleOf(1, 1);
  auto& fields = *unknown.mutable_tasks(0)->mutable_vertices()->mutable_unknown_fields();
  fields.AddVarint(9, 0);
  ASSERT_OK(Call(unknown));
  for (int i = 0; i < 300'000; ++i) fields.AddVarint(9, 0);
  EXPECT_THAT(Call(unknown), IsRefusedFor("more fields"));
}

TEST_F(LimitsTest, AFullServerPushesBackButDescribesItself) {
  Serve({.computing = 1, .calls = 2, .stall = std::chrono::hours(1)});
  // Far more than the sockets hold, and never read.
  const rpc::GatherRequest large = GatherOf(kMaxCallRows, 12);
  const std::array frozen = {Connect(), Connect()};
  std::array<grpc::ClientContext, 2> contexts;
  const auto first = frozen[0]->Gather(contexts.data(), large);
  AwaitCalls(1);
  ASSERT_OK(Call(SampleOf(1, 1)));
  AwaitCalls(1);
  const auto second = frozen[1]->Gather(&contexts[1], large);
  AwaitCalls(2);
  EXPECT_TRUE(absl::IsResourceExhausted(Call(SampleOf(1, 1))));
  grpc::ClientContext describing;
  rpc::Description description;
  ASSERT_OK(FromGrpc(stub_->Describe(&describing, {}, &description)));
  EXPECT_EQ(description.requests(), 4);
  EXPECT_EQ(description.active(), 2);

  for (grpc::ClientContext& context : contexts) context.TryCancel();
  AwaitCalls(0);
  EXPECT_EQ(service_->admission().load().bytes, 0);
  ASSERT_OK(Call(SampleOf(1, 1)));
}

TEST_F(LimitsTest, AFrozenClientLosesItsCallWhenOthersNeedTheRoom) {
  Serve({.calls = 1, .stall = Seconds(0)});
  const auto frozen = Connect();
  grpc::ClientContext context;
  const auto reader = frozen->Gather(&context, GatherOf(kMaxCallRows, 12));
  AwaitCalls(1);
  absl::Status status;
  do {
    status = Call(SampleOf(1, 1));
  } while (absl::IsResourceExhausted(status));
  ASSERT_OK(status);
  EXPECT_TRUE(absl::IsCancelled(ReadToEnd(*reader)));
}

TEST_F(LimitsTest, AnExpiredCallLeavesTheQueueWithoutComputing) {
  Serve({.computing = 0});
  grpc::ClientContext context;
  SetTimeout(context, Seconds(0.3));
  EXPECT_EQ(ReadToEnd(*stub_->Sample(&context, SampleOf(1, 1))).code(),
            absl::StatusCode::kDeadlineExceeded);
  AwaitCalls(0);
  EXPECT_EQ(service_->admission().queued(), 0);
}

TEST_F(LimitsTest, TheClientTakesAllOfHubsOverSeveralCalls) {
  std::vector<Vertex> vertices = Scattered(100);
  for (int i = 0; i < 9; ++i) vertices.insert(vertices.end(), {hub_, leaf_});
  ExpectSameSamples({.with_edge_rows = true}, {vertices, {leaf_, hub_}});
}

TEST_F(LimitsTest, TheClientSplitsDrawsOfTooManyEdges) {
  ExpectSameSamples({.fanout = 64, .key = 7}, {std::vector(kMaxCallEdges / 60, hub_), {leaf_}});
  ExpectSameSamples({.fanout = 200'000, .key = 7}, {{leaf_, hub_, hub_, leaf_}});
  // Above every degree, and so the same as all.
  ExpectSameSamples({.fanout = int64_t{1} << 40}, {{hub_, leaf_}});
}

TEST_F(LimitsTest, TheClientSplitsTooManyVerticesAndTasks) {
  ExpectSameSamples({.fanout = 1}, {Scattered(2 * kMaxCallRows + 99), Scattered(10)});
  ExpectSameSamples({.fanout = 2}, std::vector(kMaxCallTasks + 5, Scattered(10)));
}

TEST_F(LimitsTest, TheClientSplitsAGatherOfTooManyRowsAndColumns) {
  const LocalCluster cluster(folder_.path(), 2);
  Router remote(Must(Client::Open(cluster.Remote())));
  const auto gather = [&](Router& router, const std::vector<Row>& rows, size_t columns) {
    std::vector<int64_t> ids(rows.size() * columns);
    GatherQuery query{schema_.types[0].table, rows};
    for (size_t i = 0; i < columns; ++i) {
      query.targets.push_back({schema_.VerticesOf(0).ColumnIndex(kIdColumn), sizeof(int64_t),
                               reinterpret_cast<std::byte*>(&ids[i * rows.size()])});
    }
    EXPECT_EQ(router.Gather({&query, 1}), absl::OkStatus());
    return ids;
  };
  const std::vector<Row> many = Scattered(2 * kMaxCallRows + 99);
  EXPECT_TRUE(gather(remote, many, 1) == gather(mapped_, many, 1));
  EXPECT_EQ(gather(remote, Scattered(50), 150), gather(mapped_, Scattered(50), 150));
}

TEST(Portions, WideRowsAreSplitByTheirBytes) {
  const std::vector<Row> rows(5);
  const std::array runs = {RowRun{0, 1}, RowRun{2, 3}};
  const std::vector targets(5, GatherTarget{.row_bytes = kMaxCallBytes / 4});
  const GatherTask task{0, {rows, runs}, targets};
  GatherPortions portions({&task, 1});
  std::vector<std::vector<int>> times_asked(targets.size(), std::vector<int>(rows.size()));
  std::vector<GatherTask> call;
  for (portions.Next(call); !call.empty(); portions.Next(call)) {
    size_t bytes = 0;
    for (const GatherTask& part : call) {
      for (const GatherTarget& target : part.targets) {
        bytes += part.rows.CountRows() * target.row_bytes;
        for (const RowRun run : part.rows.runs) {
          for (size_t i = 0; i < run.size; ++i)
            ++times_asked[&target - targets.data()][run.begin + i];
        }
      }
    }
    EXPECT_LE(bytes, kMaxCallBytes);
  }
  EXPECT_THAT(times_asked, testing::Each(testing::ElementsAre(1, 0, 1, 1, 1)));
}

}  // namespace
}  // namespace khop
