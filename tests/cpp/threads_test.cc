// Our concurrent parts, without gRPC or TBB, whose synchronisation ThreadSanitizer cannot see.
#include <atomic>
#include <future>
#include <thread>

#include "client/mapped_shard.h"
#include "client/scout.h"
#include "proto/packing.h"
#include "sampler/gather.h"
#include "server/answers.h"
#include "tests/cpp/batch_bytes.h"
#include "tests/cpp/support.h"
#include "tracker/lease.h"
#include "tracker/lease_book.h"

namespace khop {
namespace {

constexpr int kThreads = 4;
constexpr int kChunks = 4;
constexpr int64_t kChunkVertices = 600;
constexpr int64_t kVertices = kChunks * kChunkVertices;
constexpr int64_t kDegree = 5;
// A chunk's features span several checksums.
constexpr int64_t kWidth = 64;
constexpr ColumnRef kFeatures{0, 1};

void InThreads(absl::FunctionRef<void(int thread)> work) {
  std::vector<std::jthread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(work, i);
}

// Repeats `step` on another thread while the result lives.
std::jthread Meanwhile(std::function<void()> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    do step();
    while (SleepFor(Seconds(0.0005), stop));
  });
}

// A vertex's features all equal its number. The id index is empty.
void WriteGraph(const Path& path) {
  const auto bounds = [](int64_t rows) {
    return std::vector{0 * rows, rows, 2 * rows, 3 * rows, 4 * rows};
  };
  const Schema schema{
      .tables = {{"node",
                  bounds(kChunkVertices),
                  {{"id"}, {"features", Dtype::kFloat32, kWidth}, {"ends:edge"}, {"degree:edge"}}},
                 {"edge", bounds(kChunkVertices * kDegree), {{"source"}}},
                 {"index", bounds(0), {{"id"}, {"vertex"}}}},
      .types = {{.name = "node", .table = 0, .id_index_table = 2}},
      .relations = {{.name = "edge", .table = 1}}};
  GraphWriter writer = Must(GraphWriter::Create(path, IfExists::kRefuse, schema));
  InThreads([&](int chunk) {
    ChunkDraft draft;
    draft.Reset(schema.tables, chunk);
    for (int64_t i = 0; float& value : draft.Section<float>(0, 1)) {
      const int64_t vertex = chunk * kChunkVertices + i++ / kWidth;
      value = static_cast<float>(vertex);
    }
    for (int64_t i = 0; int64_t& end : draft.Section<int64_t>(0, 2)) end = ++i * kDegree;
    for (int64_t i = chunk; int64_t& source : draft.Section<int64_t>(1, 0)) {
      ++i;
      source = i * i % kVertices;
    }
    EXPECT_TRUE(writer.Write(draft).ok());
  });
  Must(writer.Commit());
}

rpc::ServerEntry EntryOf(uint64_t incarnation) {
  rpc::ServerEntry entry;
  entry.set_incarnation(incarnation);
  entry.set_end_chunk(kChunks);
  // Another host's loopback, which a client never calls.
  entry.set_address(absl::StrCat("127.0.0.1:", incarnation));
  entry.set_host_id("elsewhere");
  entry.set_lease_ms(600'000);
  return entry;
}

Sighting Serving(uint64_t incarnation) {
  Sighting sighting{.entry = EntryOf(incarnation), .state = Sighting::State::kServing};
  *sighting.description.mutable_entry() = sighting.entry;
  return sighting;
}

// Stands in for the shard behind gRPC. It lends out its caller's core while it picks a replica, and
// loses every third.
class FarShard final : public Shard {
 public:
  FarShard(std::unique_ptr<Shard> near, Replicas& replicas, Scout& scout)
      : near_(std::move(near)), replicas_(replicas), scout_(scout) {}

  bool is_remote() const override { return true; }
  std::unique_ptr<Transfer> Start(std::span<const SampleTask> tasks,
                                  const Caller& caller) override {
    return Call(tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const GatherTask> tasks,
                                  const Caller& caller) override {
    return Call(tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const ReduceTask> tasks,
                                  const Caller& caller) override {
    return Call(tasks, caller);
  }
  std::unique_ptr<Transfer> Start(std::span<const FindTask> tasks, const Caller& caller) override {
    return Call(tasks, caller);
  }

 private:
  template <typename Task>
  std::unique_ptr<Transfer> Call(std::span<const Task> tasks, const Caller& caller) {
    if (caller.cores != nullptr) caller.cores->release();
    while (!ReachesServer()) std::this_thread::yield();
    if (caller.cores != nullptr) caller.cores->acquire();
    return near_->Start(tasks, caller);
  }

  bool ReachesServer() {
    const std::shared_ptr<const Sighting> server = replicas_.Borrow();
    if (server == nullptr) {
      scout_.Hurry();
      return false;
    }
    // Relaxed, so that the count orders nothing.
    if (calls_.fetch_add(1, std::memory_order_relaxed) % 3 != 0) return !replicas_.IsLost(*server);
    using enum Replicas::Fault;
    replicas_.Lose(*server, replicas_.HasOtherThan(*server) ? kUnsound : kGone);
    return false;
  }

  std::unique_ptr<Shard> near_;
  Replicas& replicas_;
  Scout& scout_;
  std::atomic<int> calls_ = 0;
};

class Threads : public testing::Test {
 protected:
  Threads() { WriteGraph(graph_); }

  static std::vector<std::string> Load(const std::shared_ptr<const Client>& client, int threads,
                                       size_t at_most = ~size_t{0}) {
    const auto loader = Must(Loader::Create(
        client, Seeds::OfType(client->schema(), 0),
        {.plan = {.fanouts = {3, 2}, .columns = {{"features"}}, .edge_columns = {"source"}},
         .schedule = {.global_batch_size = 50},
         .threads = threads}));
    const std::jthread watcher = Meanwhile([&] { loader->buffered_bytes(); });
    // Each batch is read, and goes back to the pool, on a thread of its own.
    std::vector<std::future<std::string>> readers;
    while (readers.size() < at_most) {
      loader->AwaitNext(Seconds(0.001));
      std::shared_ptr<Batch> batch = Must(loader->Next());
      if (batch == nullptr) break;
      readers.push_back(std::async(std::launch::async, [batch = std::move(batch)]() mutable {
        return BytesOf(*std::exchange(batch, nullptr));
      }));
    }
    std::vector<std::string> batches(readers.size());
    std::ranges::transform(readers, batches.begin(), &std::future<std::string>::get);
    return batches;
  }

  ScratchFolder folder_ = Must(ScratchFolder::Create(Path(testing::TempDir()) / "khop-"));
  Path graph_ = folder_.path() / "graph";
  Path tracker_ = folder_.path() / "tracker";
};

TEST_F(Threads, LoadersShareAClientAndItsCacheWhileReplicasComeAndGo) {
  const std::vector<std::string> expected = Load(Must(Client::Open({.graph = graph_})), 0);
  ASSERT_EQ(expected.size(), kVertices / 50);
  const auto replicas = std::make_shared<Replicas>(Serving(1));
  const auto lease = Must(Lease::Take(Tracker::Open(tracker_), EntryOf(3)));
  Scout scout(Must(Directory::Open(tracker_, {})), {replicas});
  const std::jthread restarter = Meanwhile([&] {
    for (const int incarnation : {1, 2}) replicas->Offer(Serving(incarnation));
  });
  const auto near = Must(StoredGraph::Open(graph_, {0, 2}));
  const auto far = Must(StoredGraph::Open(graph_, {1, 2}));
  std::vector<Client::Route> routes;
  routes.push_back({near->range().end, NewMappedShard(near)});
  routes.push_back({kChunks, std::make_unique<FarShard>(NewMappedShard(far), *replicas, scout)});
  // Too small for all the remote rows.
  const auto client = Client::Over(near->schema(), std::move(routes), 32 << 10);
  InThreads([&](int thread) {
    // The last loader is destroyed with batches under way.
    const size_t count = thread + 1 == kThreads ? 3 : expected.size();
    EXPECT_TRUE(std::ranges::equal(Load(client, thread, count), std::span(expected).first(count)));
  });
  EXPECT_GT(client->cached_bytes(), 0);
}

TEST_F(Threads, AnswersShareBuffersAndChecksumsWhileTheFilesAreTouched) {
  const auto graph = Must(StoredGraph::Open(graph_));
  const std::jthread toucher = Meanwhile([&] {
    last_write_time(ChunkPath(graph_, 1), std::filesystem::file_time_type::clock::now());
  });
  InThreads([&](int thread) {
    std::vector<int64_t> rows;
    std::vector<float> expected;
    for (int64_t row = thread; row < kVertices; row += 3) {
      rows.push_back(row);
      expected.insert(expected.end(), kWidth, static_cast<float>(row));
    }
    rpc::GatherRequest request;
    request.add_tasks()->add_columns(kFeatures.column);
    Pack<int64_t>(rows, *request.mutable_tasks(0)->mutable_rows());
    for (int round = 0; round < 50; ++round) {
      graph->WatchFiles();
      std::string bytes;
      ASSERT_OK(Answer(*graph, request, [&](const rpc::GatherReply& reply, bool /*is_last*/) {
        absl::AppendCordToString(reply.data(), &bytes);
        return absl::OkStatus();
      }));
      ASSERT_TRUE(bytes == std::string_view(reinterpret_cast<const char*>(expected.data()),
                                            expected.size() * sizeof(float)));
    }
  });
}

TEST_F(Threads, ADirectorySeesLeasesRenewedAndWithdrawn) {
  const auto directory = Must(Directory::Open(tracker_, {}));
  InThreads([&](int thread) {
    rpc::ServerEntry entry = EntryOf(thread + 1);
    entry.set_lease_ms(100);
    const auto lease = Must(Lease::Take(Tracker::Open(tracker_), entry));
    const auto is_renewing = [&](const Sighting& each) {
      return each.entry.incarnation() == entry.incarnation() && each.seen_renewing;
    };
    while (std::ranges::none_of(Must(directory->Survey()), is_renewing)) std::this_thread::yield();
  });
  EXPECT_THAT(Must(directory->List()), testing::IsEmpty());
}

TEST(LeaseBook, KeepsEachThreadsEntry) {
  LeaseBook book;
  InThreads([&](int thread) {
    for (int round = 0; round < 100; ++round) {
      book.Forget(thread);
      EXPECT_TRUE(book.Observe(EntryOf(thread)));
      EXPECT_EQ(std::ranges::count(book.Sweep(), thread, &rpc::ServerEntry::incarnation), 1);
    }
  });
  EXPECT_EQ(book.Sweep().size(), kThreads);
}

}  // namespace
}  // namespace khop
