#include "tracker/tracker.h"

#include <set>

#include "tests/cpp/support.h"
#include "tracker/lease.h"
#include "tracker/tracker_server.h"

namespace khop {
namespace {

using Incarnations = std::set<uint64_t>;

rpc::ServerEntry Entry(uint64_t incarnation, int lease_ms = 600'000) {
  rpc::ServerEntry entry;
  entry.set_incarnation(incarnation);
  entry.set_fingerprint("graph");
  entry.set_address("127.0.0.1:1");
  entry.set_end_chunk(4);
  entry.set_lease_ms(lease_ms);
  return entry;
}

Incarnations Listed(Tracker& tracker) {
  Incarnations listed;
  for (const auto& entry : tracker.List().value_or(std::vector<rpc::ServerEntry>())) {
    listed.insert(entry.incarnation());
  }
  return listed;
}

absl::Status AwaitListing(Tracker& tracker, const Incarnations& expected) {
  Patience patience({.timeout = Seconds(30)});
  while (Listed(tracker) != expected) KHOP_RETURN_IF_ERROR(patience.Pause("a listing", ""));
  return absl::OkStatus();
}

// What every tracker must do. Writers and readers are separate objects, as on separate hosts.
class TrackerContract : public testing::TestWithParam<std::string> {
 protected:
  TrackerContract() { Start(); }

  void Start() {
    if (GetParam() == "file") {
      location_ = folder_.path() / "tracker";
      return;
    }
    server_ = Must(StartTrackerServer(address_));
    location_ = address_ = server_->address();
  }

  void StopAndForget() {
    server_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder_.path() / "tracker", ignored);
  }

  std::unique_ptr<Tracker> Open() const { return Tracker::Open(location_); }

 private:
  ScratchFolder folder_ = NewFolder();
  HostPort address_{"127.0.0.1"};
  std::unique_ptr<RpcServer> server_;
  TrackerLocation location_;
};

TEST_P(TrackerContract, ListsAnEntryAsLastPublished) {
  rpc::ServerEntry entry = Entry(~uint64_t{0});
  ASSERT_OK(Open()->Publish(entry));
  entry.set_address("127.0.0.1:2");
  ASSERT_OK(Open()->Publish(entry));
  const auto entries = Must(Open()->List());
  ASSERT_EQ(entries.size(), 1);
  EXPECT_EQ(entries[0].SerializeAsString(), entry.SerializeAsString());
}

TEST_P(TrackerContract, KeepsReplicasApartAndWithdrawsOne) {
  ASSERT_OK(Open()->Publish(Entry(1)));
  ASSERT_OK(Open()->Publish(Entry(2)));
  EXPECT_EQ(Listed(*Open()), (Incarnations{1, 2}));
  ASSERT_OK(Open()->Withdraw(1));
  ASSERT_OK(Open()->Withdraw(99));
  EXPECT_EQ(Listed(*Open()), Incarnations{2});
}

TEST_P(TrackerContract, AnEntryLivesOnlyWhileItsLeaseIsRenewed) {
  const auto reader = Open();
  auto lease = Must(Lease::Take(Open(), Entry(1, /*lease_ms=*/300)));
  ASSERT_OK(AwaitListing(*reader, {1}));
  ASSERT_OK(Open()->Publish(Entry(2, /*lease_ms=*/900)));
  ASSERT_OK(AwaitListing(*reader, {1, 2}));
  ASSERT_OK(AwaitListing(*reader, {1}));
  lease.reset();
  EXPECT_EQ(Listed(*Open()).count(1), 0);
}

TEST_P(TrackerContract, ServersAndReadersMayComeBeforeTheTracker) {
  StopAndForget();
  const auto reader = Open();
  EXPECT_TRUE(absl::IsUnavailable(reader->List().status()));
  const auto lease = Must(Lease::Take(Open(), Entry(1, /*lease_ms=*/500)));
  Start();
  ASSERT_OK(AwaitListing(*reader, {1}));
}

TEST_P(TrackerContract, FillsAgainAfterLosingEverything) {
  const auto lease = Must(Lease::Take(Open(), Entry(1, /*lease_ms=*/500)));
  StopAndForget();
  Start();
  ASSERT_OK(AwaitListing(*Open(), {1}));
}

INSTANTIATE_TEST_SUITE_P(Kind, TrackerContract, testing::Values("file", "rpc"),
                         [](const auto& each) { return each.param; });

TEST(FileTracker, PassesOverFilesThatAreNoEntries) {
  const ScratchFolder folder = NewFolder();
  const auto tracker = Tracker::Open(folder.path());
  ASSERT_OK(tracker->Publish(Entry(1)));
  ASSERT_OK(WriteFile(folder.path() / "notes.txt", "{}"));
  ASSERT_OK(WriteFile(folder.path() / "server-0000000000000002.json", R"({"incarnation": "2", )"));
  ASSERT_OK(WriteFile(folder.path() / "server-0000000000000003.json.part",
                      R"({"incarnation": "3", "leaseMs": 1000})"));
  ASSERT_OK(MakeFolders(folder.path() / "server-0000000000000004.json"));
  EXPECT_EQ(Listed(*tracker), Incarnations{1});
}

TEST(FileTracker, RemovesTheFileOfALongDeadServerAndNoOther) {
  const ScratchFolder folder = NewFolder();
  const auto tracker = Tracker::Open(folder.path());
  ASSERT_OK(tracker->Publish(Entry(1, /*lease_ms=*/5)));
  ASSERT_OK(tracker->Publish(Entry(2)));
  // No time of a file counts, so no host's clock does.
  const Path dead = folder.path() / "server-0000000000000001.json";
  const Path live = folder.path() / "server-0000000000000002.json";
  const auto now = std::filesystem::file_time_type::clock::now();
  std::filesystem::last_write_time(dead, now + std::chrono::years(1));
  std::filesystem::last_write_time(live, now - std::chrono::years(1));
  for (Patience patience({.timeout = Seconds(30)}); std::filesystem::exists(dead);) {
    EXPECT_TRUE(Listed(*tracker).contains(2));
    ASSERT_OK(patience.Pause("its removal", ""));
  }
  EXPECT_EQ(Listed(*Tracker::Open(folder.path())), Incarnations{2});
}

TEST(TrackerUri, TakesThreeFormsAndNoOther) {
  EXPECT_EQ(std::get<HostPort>(Must(ParseTrackerUri("grpc://[::1]:70"))).ToString(), "[::1]:70");
  EXPECT_EQ(std::get<Path>(Must(ParseTrackerUri("file:///a/b"))), "/a/b");
  EXPECT_EQ(std::get<Path>(Must(ParseTrackerUri("runs/12:30"))), "runs/12:30");
  for (const char* uri : {"", "root://graphlearn", "grpc://host", "grpc://:1", "grpc://h:70000",
                          "file://relative", "host:7000"}) {
    EXPECT_THAT(ParseTrackerUri(uri).status(), FailsWith("use grpc://HOST:PORT")) << uri;
  }
}

}  // namespace
}  // namespace khop
