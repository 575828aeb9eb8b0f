#include <future>

#include "base/rpc.h"
#include "client/cluster_stats.h"
#include "client/exchanges.h"
#include "proto/packing.h"
#include "proto/shard.grpc.pb.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

class ClusterTest : public testing::Test {
 protected:
  std::vector<std::string> Batches(const Source& source) const {
    return Drain(*TrainLoader(Must(Client::Open(source)), options_));
  }

  static std::vector<int64_t> Requests(const LocalCluster& cluster) {
    std::vector<int64_t> requests;
    for (const ServerStats& server : Must(ReadClusterStats(cluster.tracker.path())).servers) {
      requests.push_back(server.requests);
    }
    return requests;
  }

  ScratchFolder folder_ = NewFolder();
  Schema schema_ = ModelGraph::Random(3, 3, 600).Store({.out = folder_.path()});
  LoaderOptions options_{.plan = {{3, kAllNeighbours, 2},
                                  Layout::kSubgraph,
                                  {{.name = "features"},
                                   {.name = "id"},
                                   {.name = "features", .type = 2},
                                   {.name = "id", .seeds_only = true}}},
                         .schedule = {.global_batch_size = 32},
                         .epochs = 2,
                         .threads = 2};
};

TEST_F(ClusterTest, TypedBatchesAreTheSameFromAnyCluster) {
  const auto expected = Batches({.graph = folder_.path()});
  for (const int shards : {1, 3}) {
    const LocalCluster cluster(folder_.path(), shards);
    EXPECT_EQ(Batches(cluster.Remote()), expected);
    EXPECT_THAT(Requests(cluster),
                testing::AllOf(testing::SizeIs(shards), testing::Each(testing::Gt(0))));
  }
}

TEST_F(ClusterTest, AMappedShardBypassesItsServer) {
  const LocalCluster cluster(folder_.path(), 3);
  Source source = cluster.Remote();
  source.local_shards = Must(LocalShards::Parse("0,2"));
  EXPECT_EQ(Batches(source), Batches({.graph = folder_.path()}));
  EXPECT_THAT(Requests(cluster), testing::ElementsAre(0, testing::Gt(0), 0));
}

TEST_F(ClusterTest, ServersOfDifferentShardCountsCoverTheGraphTogether) {
  LocalCluster cluster(folder_.path(), 0);
  for (const ShardSpec shard : {ShardSpec{0, 2}, {1, 3}, {2, 3}}) {
    cluster.servers.push_back(cluster.Serve(shard));
  }
  EXPECT_EQ(Batches(cluster.Remote()), Batches({.graph = folder_.path()}));
}

TEST_F(ClusterTest, AHubAndItsFeaturesArriveInManyPieces) {
  ModelGraph star{{600'000}, {{}}};
  for (InputRow row = 1; row < star.sizes[0]; ++row) star.relations[0].pairs.emplace_back(row, 0);
  const ScratchFolder folder = NewFolder();
  star.Store({.out = folder.path()});
  options_ = {.plan = {{kAllNeighbours, 1}, Layout::kBlocks, {{.name = "features"}}},
              .schedule = {.global_batch_size = star.sizes[0]}};
  const LocalCluster cluster(folder.path(), 2);
  EXPECT_TRUE(Batches(cluster.Remote()) == Batches({.graph = folder.path()}));
}

TEST_F(ClusterTest, ALoaderCarriesOnWhenItsServerReturnsElsewhere) {
  LocalCluster cluster(folder_.path(), 2);
  const auto client = Must(Client::Open(cluster.Remote()));
  cluster.servers[1].reset();
  auto batches =
      std::async(std::launch::async, [&] { return Drain(*TrainLoader(client, options_)); });
  cluster.servers[1] = cluster.Serve({1, 2});
  EXPECT_EQ(batches.get(), Batches({.graph = folder_.path()}));
}

TEST_F(ClusterTest, ALostShardIsNamedAndAWaitForItCanBeAbandoned) {
  LocalCluster cluster(folder_.path(), 2);
  const auto hasty = Must(Client::Open(cluster.Remote(Seconds(1))));
  const auto patient = Must(Client::Open(cluster.Remote(std::chrono::hours(1))));
  cluster.servers[1].reset();
  const Seeds seeds = Seeds::OfType(schema_, 0);
  const auto abandoned = Must(Loader::Create(patient, seeds, options_));
  EXPECT_THAT(Must(Loader::Create(hasty, seeds, options_))->Next().status(),
              FailsWith("after 1 s waiting for shard 1/2"));
}

TEST_F(ClusterTest, AServerRefusesBadRequestsAndKeepsServing) {
  const LocalCluster cluster(folder_.path(), 2);
  const auto stub = rpc::Shard::NewStub(OpenChannel(cluster.servers[0]->address()));
  const auto sample = [&](Vertex vertex, const auto& spoil) {
    rpc::SampleRequest request;
    request.set_fingerprint(schema_.fingerprint);
    Pack<Vertex>({&vertex, 1}, *request.add_tasks()->mutable_vertices());
    spoil(request, *request.mutable_tasks(0));
    grpc::ClientContext context;
    const auto reader = stub->Sample(&context, request);
    for (rpc::SampleReply reply; reader->Read(&reply);) {
    }
    return FromGrpc(reader->Finish());
  };
  const auto as_it_is = [](auto&, auto&) {};
  const Vertex first{0};
  EXPECT_THAT(sample(first, [](auto& request, auto&) { request.set_fingerprint("other"); }),
              FailsWith("another graph"));
  EXPECT_THAT(sample(first, [](auto&, auto& task) { task.set_relation(99); }),
              FailsWith("no relation number 99"));
  EXPECT_THAT(sample(first, [](auto&, auto& task) { task.set_fanout(-2); }),
              FailsWith("fanout -2"));
  EXPECT_THAT(sample(first, [](auto&, auto& task) { task.mutable_vertices()->set_width(0); }),
              FailsWith("width 0"));
  EXPECT_THAT(sample(Vertex{-5}, as_it_is), FailsWith("no row -5"));
  EXPECT_THAT(sample(Vertex{schema_.VerticesOf(0).rows() - 1}, as_it_is),
              FailsWith("another shard"));
  ASSERT_OK(sample(first, as_it_is));
}

TEST(Exchange, DoesNotTrustCountsThatDisagreeWithTheNeighbours) {
  const std::array rows = {Row{0}, Row{1}};
  const std::array runs = {RowRun{0, 2}};
  const auto is_complete = [&](std::vector<int64_t> counts) {
    Neighbours out;
    const SampleTask task{.vertices = {rows, runs}, .out = &out};
    SampleExchange exchange({&task, 1});
    rpc::SampleReply reply;
    Pack<int64_t>(counts, *reply.mutable_counts());
    Pack<Row>(rows, *reply.mutable_neighbours());
    return exchange.Accept(reply).ok() && exchange.IsComplete();
  };
  EXPECT_TRUE(is_complete({2, 0}));
  EXPECT_FALSE(is_complete({2}));
  EXPECT_FALSE(is_complete({2, 1}));
  EXPECT_FALSE(is_complete({3, -1}));
}

TEST(Packing, ReadsValuesThatStraddleBuffersInPartsOfAnySize) {
  std::vector<uint64_t> values(5000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = Mix(i) >> 40;
  rpc::Integers packed;
  Pack<uint64_t>(values, packed);
  const std::string bytes(packed.data());
  absl::Cord pieces;
  for (size_t at = 0; at < bytes.size(); at += 1000) {
    pieces.Append(absl::MakeCordFromExternal(std::string_view(bytes).substr(at, 1000), [] {}));
  }
  ASSERT_FALSE(pieces.TryFlat());
  packed.set_data(pieces);
  Unpacker unpacker = Must(Unpacker::Open(packed));
  Buffer<uint64_t> unpacked;
  for (size_t limit = 1; unpacker.remaining() > 0; limit *= 3) unpacker.Read(limit, unpacked);
  EXPECT_TRUE(std::ranges::equal(unpacked, values));
}

TEST(Packing, UsesTheFewestBytesAndLosesNothing) {
  for (int width = 1; width <= 8; ++width) {
    const std::vector<uint64_t> values = {1, ~uint64_t{0} >> (64 - 8 * width), 0, 200};
    rpc::Integers packed;
    Pack<uint64_t>(values, packed);
    EXPECT_EQ(packed.data().size(), width * values.size());
    Buffer<uint64_t> unpacked;
    ASSERT_OK(Unpack(packed, unpacked));
    EXPECT_TRUE(std::ranges::equal(unpacked, values));
  }
}

}  // namespace
}  // namespace khop
