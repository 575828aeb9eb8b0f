#include <functional>

#include "base/rpc.h"
#include "client/aggregate.h"
#include "client/exchanges.h"
#include "graph/manifest.h"
#include "graph/text_ids.h"
#include "proto/packing.h"
#include "proto/shard.grpc.pb.h"
#include "server/answers.h"
#include "tests/cpp/support.h"
#include "tracker/lease.h"

namespace khop {
namespace {

template <typename Reply>
using Lie = std::function<void(Reply&)>;

struct Lies {
  Lie<rpc::ManifestReply> manifest;
  Lie<rpc::FindReply> find;
  Lie<rpc::SampleReply> sample;
  Lie<rpc::GatherReply> gather;
  Lie<rpc::ReduceReply> reduce;
  // Sends each reply that it lies about until the client leaves.
  bool repeats = false;
  // Turns away so many calls first, as if overloaded.
  int busy_calls = 0;
  // As a server before 0.5.
  bool lacks_reduce = false;
};

// Serves a whole graph, and changes its replies on their way out.
class Liar final : public rpc::Shard::Service {
 public:
  Liar(const Path& graph, Lies lies)
      : graph_(Must(StoredGraph::Open(graph))), lies_(std::move(lies)) {}

  const rpc::ServerEntry& Introduce(const HostPort& address) {
    entry_.set_incarnation(1);
    entry_.set_fingerprint(graph_->schema().fingerprint);
    entry_.set_shards(1);
    entry_.set_end_chunk(graph_->schema().chunks());
    entry_.set_address(address.ToString());
    entry_.set_host_id(HostId());
    entry_.set_lease_ms(60'000);
    return entry_;
  }

  grpc::Status Describe(grpc::ServerContext* /*context*/, const rpc::DescribeRequest* /*request*/,
                        rpc::Description* reply) override {
    *reply->mutable_entry() = entry_;
    return grpc::Status::OK;
  }
  grpc::Status GetManifest(grpc::ServerContext* /*context*/,
                           const rpc::ManifestRequest* /*request*/,
                           rpc::ManifestReply* reply) override {
    reply->set_content(graph_->manifest());
    if (lies_.manifest) lies_.manifest(*reply);
    return grpc::Status::OK;
  }
  grpc::Status Find(grpc::ServerContext* /*context*/, const rpc::FindRequest* request,
                    grpc::ServerWriter<rpc::FindReply>* writer) override {
    return Serve(*request, *writer, lies_.find);
  }
  grpc::Status Sample(grpc::ServerContext* /*context*/, const rpc::SampleRequest* request,
                      grpc::ServerWriter<rpc::SampleReply>* writer) override {
    return Serve(*request, *writer, lies_.sample);
  }
  grpc::Status Gather(grpc::ServerContext* /*context*/, const rpc::GatherRequest* request,
                      grpc::ServerWriter<rpc::GatherReply>* writer) override {
    return Serve(*request, *writer, lies_.gather);
  }
  grpc::Status Reduce(grpc::ServerContext* context, const rpc::ReduceRequest* request,
                      grpc::ServerWriter<rpc::ReduceReply>* writer) override {
    if (lies_.lacks_reduce) return rpc::Shard::Service::Reduce(context, request, writer);
    return Serve(*request, *writer, lies_.reduce);
  }

 private:
  template <typename Request, typename Reply>
  grpc::Status Serve(const Request& request, grpc::ServerWriter<Reply>& writer,
                     const Lie<Reply>& lie) {
    if (calls_++ < lies_.busy_calls) return {grpc::RESOURCE_EXHAUSTED, "busy"};
    return ToGrpc(Answer(*graph_, request, [&](const Reply& truth, bool /*is_last*/) {
      Reply reply = truth;
      if (lie) lie(reply);
      while (writer.Write(reply) && lie && lies_.repeats) {
      }
      return absl::OkStatus();
    }));
  }

  std::shared_ptr<const StoredGraph> graph_;
  Lies lies_;
  std::atomic<int> calls_ = 0;
  rpc::ServerEntry entry_;
};

void SetLast(rpc::Integers& packed, int64_t value) {
  Buffer<int64_t> values;
  ASSERT_OK(Unpack(packed, values));
  values[values.size() - 1] = value;
  Pack<int64_t>(values, packed);
}

MATCHER_P(IsCaughtAs, text, "") {
  return absl::IsDataLoss(arg) && arg.message().contains(text) &&
         arg.message().contains("shard 0/1 at 127.0.0.1");
}

class LyingServerTest : public testing::Test {
 protected:
  // Makes each kind of call.
  absl::Status Use(Lies lies, Seconds timeout = Seconds(60)) const {
    const LocalCluster cluster(folder_.path(), 0);
    const auto liar = std::make_shared<Liar>(folder_.path(), std::move(lies));
    const auto server = Must(RpcServer::Start({"127.0.0.1"}, liar));
    const auto lease =
        Must(Lease::Take(Tracker::Open(Must(ParseTrackerUri(cluster.tracker.path().native())), {}),
                         liar->Introduce(server->address())));
    KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(cluster.Remote(timeout)));
    Router router(client);
    KHOP_ASSIGN_OR_RETURN(const auto hubs,
                          router.Find(0, std::array{ModelGraph::IdOf(0), ModelGraph::IdOf(1)}));
    Buffer<int64_t> offsets;
    Buffer<Row> edge_rows;
    SampleQuery query{spec_, hubs, &offsets, {}, &edge_rows, each_};
    KHOP_RETURN_IF_ERROR(router.Sample({&query, 1}));
    KHOP_RETURN_IF_ERROR(Seeds::OfSplit(router, 0, kTrainSplit).status());
    KHOP_RETURN_IF_ERROR(router.ReadDestinations(0, edge_rows).status());
    return Aggregate(router, {.fanout = 3}, hubs).status();
  }

  SampleSpec spec_{.fanout = 3, .with_edge_rows = true};
  PerVertex each_;
  ScratchFolder folder_ = NewFolder();
  Schema schema_ = ModelGraph::Random(3, 1, 600).Store({.out = folder_.path()});
  int64_t vertices_ = schema_.VerticesOf(0).rows();
};

TEST_F(LyingServerTest, ABusyServerIsTriedAgainEverMoreSlowlyUntilTheTimeout) {
  ASSERT_OK(Use({.busy_calls = 5}));
  // Without pauses, a second would be enough for thousands of calls.
  EXPECT_THAT(Use({.busy_calls = 100}, Seconds(1)), FailsWith("is overloaded (busy)"));
}

TEST_F(LyingServerTest, NumbersOutOfRangeAreCaught) {
  ASSERT_OK(Use({}));
  for (const int64_t vertex : {vertices_, int64_t{-2}}) {
    EXPECT_THAT(Use({.find = [&](auto& reply) { reply.set_vertices(1, vertex); }}),
                IsCaughtAs("a vertex that the graph lacks"));
    EXPECT_THAT(Use({.sample = [&](auto& reply) { SetLast(*reply.mutable_neighbours(), vertex); }}),
                IsCaughtAs("a neighbour that the graph lacks"));
  }
  const int64_t edges = schema_.tables[schema_.relations[0].table].rows();
  EXPECT_THAT(Use({.sample = [&](auto& reply) { SetLast(*reply.mutable_edge_rows(), edges); }}),
              IsCaughtAs("an edge that the shard lacks"));
  EXPECT_THAT(Use({.sample =
                       [](auto& reply) {
                         Pack<int64_t>(std::array<int64_t, 2>{2, 4}, *reply.mutable_counts());
                       }}),
              IsCaughtAs("4 edges, where it can have 3"));
  EXPECT_THAT(Use({.sample = [](auto& reply) { reply.set_task(1); }}), IsCaughtAs("more than"));
  EXPECT_THAT(
      Use({.gather = [](auto& reply) { reply.set_data(std::string(reply.data().size(), 1)); }}),
      IsCaughtAs("'vertex' of 'train:type0' that is out of range"));
}

TEST_F(LyingServerTest, EndlessStreamsAreCutOff) {
  const auto keep = [](auto& /*reply*/) {};
  const auto empty = [](auto& reply) { reply.Clear(); };
  EXPECT_THAT(Use({.find = keep, .repeats = true}), IsCaughtAs("more than was asked"));
  EXPECT_THAT(Use({.sample = keep, .repeats = true}), IsCaughtAs("more than was asked"));
  EXPECT_THAT(Use({.gather = keep, .repeats = true}), IsCaughtAs("more than was asked"));
  EXPECT_THAT(Use({.reduce = keep, .repeats = true}), IsCaughtAs("more than was asked"));
  EXPECT_THAT(Use({.reduce = empty, .repeats = true}), IsCaughtAs("holds nothing"));
  EXPECT_THAT(Use({.find = empty, .repeats = true}), IsCaughtAs("holds nothing"));
  EXPECT_THAT(Use({.sample = empty, .repeats = true}), IsCaughtAs("holds nothing"));
  EXPECT_THAT(Use({.gather = empty, .repeats = true}), IsCaughtAs("holds nothing"));
  EXPECT_THAT(Use({.sample = [](auto& reply) { reply.clear_counts(); }, .repeats = true}),
              IsCaughtAs("more than was asked"));
}

TEST_F(LyingServerTest, ShortRepliesAreCaught) {
  EXPECT_THAT(Use({.find = [](auto& reply) { reply.mutable_vertices()->RemoveLast(); }}),
              IsCaughtAs("incomplete"));
  EXPECT_THAT(Use({.gather = [](auto& reply) { reply.set_data(reply.data().Subcord(0, 9)); }}),
              IsCaughtAs("incomplete"));
  EXPECT_THAT(Use({.reduce = [](auto& reply) { reply.set_data(reply.data().Subcord(0, 9)); }}),
              IsCaughtAs("incomplete"));
  EXPECT_THAT(Use({.sample = [](auto& reply) { reply.clear_edge_rows(); }}),
              IsCaughtAs("0 edge rows for 6 neighbours"));
  EXPECT_THAT(Use({.sample = [](auto& reply) { reply.set_ends_early(true); }}),
              IsCaughtAs("incomplete"));
}

TEST_F(LyingServerTest, ADestinationOutOfRangeIsCaught) {
  const auto lie = [](rpc::GatherReply& reply) {
    // The split's reply is longer.
    if (reply.data().size() == 6 * sizeof(Vertex))
      reply.set_data(std::string(reply.data().size(), 1));
  };
  EXPECT_THAT(Use({.gather = lie}), FailsWith("gave a vertex that the graph lacks"));
}

TEST_F(LyingServerTest, AnOldServerIsToldToUpgradeRatherThanBelievedOrAwaited) {
  const auto is_too_old =
      testing::AllOf(FailsWith("shard 0/1 at 127.0.0.1"), FailsWith("upgrade it"));
  EXPECT_THAT(Use({.lacks_reduce = true}), is_too_old);
  const Lies old{.sample = [](auto& reply) { reply.clear_knows_strategies(); }};
  ASSERT_OK(Use(old));
  const std::array<int64_t, 2> numbers = {1, 2};
  for (const PerVertex& each : {PerVertex{.contexts = numbers}, PerVertex{.times = numbers}}) {
    each_ = each;
    EXPECT_THAT(Use(old), is_too_old);
  }
  each_ = {};
  spec_.strategy = Strategy::kLabor;
  EXPECT_THAT(Use(old), is_too_old);
  spec_ = {.fanout = 3, .with_replacement = true};
  EXPECT_THAT(Use(old), is_too_old);
}

TEST_F(LyingServerTest, ABadManifestIsRefused) {
  EXPECT_THAT(Use({.manifest = [](auto& reply) { reply.mutable_content()->back() ^= 1; }}),
              IsCaughtAs("the manifest is damaged"));
  schema_.relations[0].table = 99;
  EXPECT_THAT(Use({.manifest = [&](auto& reply) { reply.set_content(EncodeManifest(schema_)); }}),
              IsCaughtAs("lacks a table"));
}

TEST(Exchange, DoesNotTrustLabelsOrThePlacesOfTextIds) {
  const Schema schema{.tables = {{"vertices", {0, 1}, {{"label", Dtype::kInt32}, {"text_place"}}},
                                 {"text", {0, 600}}},
                      .types = {{.classes = {"a", "b"}, .text_table = 1}}};
  const auto accepts = [&](int column, auto value) {
    const std::array rows = {Row{0}};
    const std::array runs = {RowRun{0, 1}};
    std::array<std::byte, sizeof(value)> room;
    const std::array targets = {GatherTarget{column, room.size(), room.data()}};
    const GatherTask task{0, {rows, runs}, targets, &schema};
    rpc::GatherReply reply;
    reply.set_data(std::string_view(reinterpret_cast<const char*>(&value), sizeof(value)));
    return GatherExchange({&task, 1}).Accept(reply).ok();
  };
  EXPECT_TRUE(accepts(0, kNoLabel));
  EXPECT_TRUE(accepts(0, 1));
  EXPECT_FALSE(accepts(0, 2));
  EXPECT_FALSE(accepts(0, -2));
  EXPECT_TRUE(accepts(1, TextPlace(Row{599}, 8)));
  EXPECT_FALSE(accepts(1, TextPlace(Row{599}, 9)));
  EXPECT_FALSE(accepts(1, TextPlace(Row{0}, kMaxIdBytes + 1)));
}

}  // namespace
}  // namespace khop
