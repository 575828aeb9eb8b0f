#include "graph/stored_graph.h"

#include <random>

#include "graph/manifest.h"
#include "tests/cpp/batch_bytes.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

class StoredGraphTest : public testing::Test {
 protected:
  static std::string Read(const Path& path) { return Must(ReadFile(path, 1 << 30)); }

  // Everything that the graph holds, through the sampler.
  absl::StatusOr<std::string> ReadAll() const {
    KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open({.graph = path_}));
    KHOP_ASSIGN_OR_RETURN(
        const auto loader,
        Loader::Create(client, Seeds::OfType(schema_, 0),
                       {.plan = {{kAllNeighbours}, Layout::kBlocks, {{"id"}, {"features"}}},
                        .schedule = {.global_batch_size = 1 << 20}}));
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    return BytesOf(*batch);
  }

  ScratchFolder folder_ = NewFolder();
  Path path_ = folder_.path() / "graph";
  Schema schema_ = ModelGraph::Random(5, 1, 2000).Store({.out = path_});
};

TEST_F(StoredGraphTest, AShardNeedsOnlyItsOwnChunks) {
  const ChunkRange own = Must(schema_.ChunksOf({1, 3}));
  for (int chunk = 0; chunk < schema_.chunks(); ++chunk) {
    if (!own.Contains(chunk)) std::filesystem::remove(ChunkPath(path_, chunk));
  }
  ASSERT_OK(Must(StoredGraph::Open(path_, {1, 3}))->Verify());
  EXPECT_THAT(StoredGraph::Open(path_, {0, 3}).status(), FailsWith("chunk-0000"));
}

TEST_F(StoredGraphTest, AFlippedBitIsNamedBeforeItReachesABatch) {
  std::mt19937_64 random(0);
  for (int trial = 0; trial < 40; ++trial) {
    const Path file = trial % 4 == 0
                          ? ManifestPath(path_)
                          : ChunkPath(path_, static_cast<int>(random() % schema_.chunks()));
    const std::string intact = Read(file);
    std::string damaged = intact;
    damaged[16 + random() % (damaged.size() - 16)] ^= 4;
    ASSERT_OK(WriteFile(file, damaged));
    EXPECT_THAT(ReadAll().status(), FailsWith(file.filename().native()));
    ASSERT_OK(WriteFile(file, intact));
  }
  ASSERT_OK(ReadAll().status());
}

TEST_F(StoredGraphTest, ATruncatedChunkIsRefusedAtOnce) {
  std::filesystem::resize_file(ChunkPath(path_, 3), 100);
  EXPECT_THAT(StoredGraph::Open(path_).status(), FailsWith("chunk-0003 has 100 bytes"));
}

TEST_F(StoredGraphTest, ANewerFormatAsksForAnUpgrade) {
  std::string manifest = Read(ManifestPath(path_));
  // After the magic bytes and the field's tag.
  manifest[9] = kFormatVersion + 1;
  EXPECT_THAT(DecodeManifest(manifest).status(), FailsWith("upgrade khop"));
}

TEST_F(StoredGraphTest, AManifestThatPointsNowhereIsRefused) {
  Schema broken = schema_;
  broken.relations[0].table = 99;
  EXPECT_THAT(DecodeManifest(EncodeManifest(broken)).status(), FailsWith("lacks a table"));
}

TEST_F(StoredGraphTest, ReplacingAGraphDoesNotDisturbItsReaders) {
  const auto old = Must(StoredGraph::Open(path_));
  const Schema replaced =
      ModelGraph::Random(6, 1, 100).Store({.out = path_, .if_exists = IfExists::kReplace});
  ASSERT_OK(old->Verify());
  EXPECT_NE(replaced.fingerprint, schema_.fingerprint);
  EXPECT_EQ(Must(StoredGraph::Open(path_))->schema().fingerprint, replaced.fingerprint);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 1);
}

}  // namespace
}  // namespace khop
