// The fuzz targets' seeds, and what fuzzing has found.
#include "client/directory.h"
#include "tests/cpp/support.h"
#include "tests/fuzz/target.h"

namespace khop::fuzz {
namespace {

TEST(Fuzz, EverySeedIsAccepted) {
  for (const Target* target : kTargets) {
    const std::vector<std::string> seeds = target->seeds();
    EXPECT_FALSE(seeds.empty()) << target->name;
    for (const std::string& seed : seeds) {
      EXPECT_EQ(target->run(seed), absl::OkStatus()) << target->name << ": " << seed;
    }
  }
}

TEST(Fuzz, ASchemaWithNoKeyAfterABracketIsRefused) {
  EXPECT_THAT(kParsers.run("schema\n[=]\n"), FailsWith("line 1, column 2"));
}

TEST(Fuzz, AnAccentInABareKeyIsRefused) {
  EXPECT_THAT(kParsers.run("schema\n[nodes.café]\n"), FailsWith("line 1, column 11"));
}

TEST(Fuzz, ASplitThatRepeatsAVertexIsRefused) {
  const ScratchFolder folder = NewFolder();
  const Schema schema = ModelGraph::Random(1, 1, 20).Store({.out = folder.path() / "sound"});
  // Under right checksums, every value is 0.
  GraphWriter writer =
      Must(GraphWriter::Create(folder.path() / "zeros", IfExists::kRefuse, schema));
  ChunkDraft draft;
  for (int chunk = 0; chunk < schema.chunks(); ++chunk) {
    draft.Reset(schema.tables, chunk);
    ASSERT_OK(writer.Write(draft));
  }
  ASSERT_OK(writer.Commit().status());
  Router router(Must(Client::Open({.graph = folder.path() / "zeros"})));
  EXPECT_THAT(Seeds::OfSplit(router, 0, kTrainSplit).status(), FailsWith("a vertex twice"));
  Batch batch;
  EXPECT_THAT(Must(Seeds::OfSplit(router, 0, kTrainSplit, 0)).Plant({}, router, batch),
              FailsWith("a vertex twice"));
}

TEST(Fuzz, ADeepKeyDoesNotOverflowTheStack) {
  for (const std::string_view part : {"a.", R"("\"" . )", "''."}) {
    std::string schema = "schema\n";
    for (int i = 0; i < 140'000; ++i) schema += part;
    EXPECT_THAT(kParsers.run(schema + "a = 1"), FailsWith("more than 32 parts"));
  }
}

TEST(Fuzz, ATrackersEntryCannotRenumberAServersShard) {
  const ScratchFolder folder = NewFolder();
  ModelGraph::Random(1, 1, 20).Store({.out = folder.path() / "graph"});
  const LocalCluster cluster(folder.path() / "graph", 1);
  rpc::ServerEntry entry = Must(Tracker::Open(cluster.tracker.path())->List()).at(0);
  const ScratchFolder edited = NewFolder();
  const auto is_confirmed = [&] {
    EXPECT_TRUE(Tracker::Open(edited.path())->Publish(entry).ok());
    return Must(Must(Directory::Open(edited.path(), {}))->Survey()).at(0).is_serving();
  };
  EXPECT_TRUE(is_confirmed());
  entry.set_shards(0);
  EXPECT_FALSE(is_confirmed());
}

}  // namespace
}  // namespace khop::fuzz
