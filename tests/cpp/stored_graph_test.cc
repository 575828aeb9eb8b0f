#include "graph/stored_graph.h"

#include <fstream>
#include <random>

#include "base/mapping_faults.h"
#include "graph/checksum.h"
#include "graph/manifest.h"
#include "ingest/store.h"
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
    return ReadAll(client);
  }

  absl::StatusOr<std::string> ReadAll(const std::shared_ptr<const Client>& client) const {
    KHOP_ASSIGN_OR_RETURN(
        const auto loader,
        Loader::Create(client, Seeds::OfType(schema_, 0),
                       {.plan = {{kAllNeighbours}, Layout::kBlocks, {{"id"}, {"features"}}},
                        .schedule = {.global_batch_size = 1 << 20}}));
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    return BytesOf(*batch);
  }

  // Keeps the file and its size, and moves its time on, however coarse the clock.
  static void Overwrite(const Path& path, std::string_view content) {
    const auto before = std::filesystem::last_write_time(path);
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary) << content;
    std::filesystem::last_write_time(path, before + std::chrono::seconds(1));
  }

  // As from a graph of the same shape: it differs in one bit, and has checksums to match.
  std::string ForeignChunk(int chunk) const {
    std::string content = Read(ChunkPath(path_, chunk));
    const ChunkLayout layout(schema_.tables, chunk);
    content[layout.SectionOffset(schema_.types[0].table,
                                 schema_.VerticesOf(0).ColumnIndex("features"))] ^= 1;
    const uint64_t sum =
        Checksum(layout.Block(reinterpret_cast<const std::byte*>(content.data()), 0));
    std::memcpy(&content[layout.data_bytes()], &sum, sizeof(sum));
    return content;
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

std::string Mutated(std::string content, int kind, std::mt19937_64& random) {
  const size_t at = random() % content.size();
  switch (kind) {
    case 0:
      content[at] ^= static_cast<char>(1 << random() % 8);
      break;
    case 1:
      content.resize(at);
      break;
    case 2:
      content.insert(at, 1 + random() % 64, 'x');
      break;
    case 3:
      std::fill_n(&content[at], std::min<size_t>(512, content.size() - at), 0);
      break;
    default:
      // A chunk's checksums.
      content[content.size() - 1 - at % 8] ^= 1;
  }
  return content;
}

TEST_F(StoredGraphTest, AnyMutationOfAnyFileGivesTheRightBatchOrNamesTheFile) {
  const std::string expected = Must(ReadAll());
  std::mt19937_64 random(1);
  const auto expect_right_or_named = [&](const Path& file, const std::string& content) {
    const std::string intact = Read(file);
    ASSERT_OK(WriteFile(file, content));
    if (const auto batch = ReadAll(); batch.ok()) {
      EXPECT_TRUE(*batch == expected) << file;
    } else {
      EXPECT_THAT(batch.status(), FailsWith(file.native()));
    }
    ASSERT_OK(WriteFile(file, intact));
  };
  for (const std::string& name : Must(ListFolder(path_))) {
    const Path file = path_ / name;
    for (int trial = 0; trial < (file == ManifestPath(path_) ? 200 : 5); ++trial) {
      expect_right_or_named(file, Mutated(Read(file), trial % 5, random));
    }
    expect_right_or_named(file, "");
    expect_right_or_named(file,
                          Read(ChunkPath(path_, static_cast<int>(random() % schema_.chunks()))));
  }
  // The magic bytes, the version, and the start of the fingerprint.
  for (int bit = 0; bit < 8 * 13; ++bit) {
    std::string content = Read(ManifestPath(path_));
    content[bit / 8] ^= static_cast<char>(1 << bit % 8);
    expect_right_or_named(ManifestPath(path_), content);
  }
}

TEST_F(StoredGraphTest, AChunkOfAnotherGraphIsRefusedAtOnce) {
  ASSERT_OK(WriteFile(ChunkPath(path_, 3), ForeignChunk(3)));
  EXPECT_THAT(StoredGraph::Open(path_).status(),
              FailsWith("chunk-0003 is damaged or belongs to another graph"));
}

TEST_F(StoredGraphTest, AChunkOverwrittenWhileMappedCannotBringItsOwnChecksums) {
  const auto graph = Must(StoredGraph::Open(path_));
  Overwrite(ChunkPath(path_, 3), ForeignChunk(3));
  EXPECT_THAT(graph->Verify(), FailsWith("chunk-0003 is damaged"));
}

TEST_F(StoredGraphTest, BlocksThatHavePassedAreCheckedAgainOnceTheirFileChanges) {
  const LocalCluster cluster(path_, 1);
  const std::array clients = {Must(Client::Open({.graph = path_})),
                              Must(Client::Open(cluster.Remote()))};
  for (const auto& client : clients) ASSERT_OK(ReadAll(client).status());
  Overwrite(ChunkPath(path_, 3), ForeignChunk(3));
  for (const auto& client : clients) {
    absl::Status status;
    while (status.ok()) status = ReadAll(client).status();
    EXPECT_TRUE(absl::IsDataLoss(status));
    EXPECT_THAT(status, FailsWith("chunk-0003 is damaged"));
  }
}

TEST_F(StoredGraphTest, AChunkTruncatedWhileMappedIsNamedUntilItIsRestored) {
  const auto graph = Must(StoredGraph::Open(path_));
  ASSERT_OK(graph->Verify());
  const std::string intact = Read(ChunkPath(path_, 3));
  std::filesystem::resize_file(ChunkPath(path_, 3), 0);
  graph->WatchFiles();
  EXPECT_THAT(graph->Verify(), FailsWith("chunk-0003 was truncated while in use"));
  Overwrite(ChunkPath(path_, 3), intact);
  graph->chunk(3).LookForChange();
  ASSERT_OK(graph->Verify());
}

TEST_F(StoredGraphTest, AFaultInAMappedFileEndsTheProcessWithItsName) {
  const auto graph = Must(StoredGraph::Open(path_));
  std::filesystem::resize_file(ChunkPath(path_, 3), 0);
  EXPECT_EXIT((ReportMappingFaults(), graph->Verify().IgnoreError()), testing::ExitedWithCode(1),
              "^khop: /.*/chunk-0003 was truncated or became unreadable");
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

TEST(ManifestTest, WhatSamplersTrustIsChecked) {
  InputGraph input;
  for (const char* const name : {"user", "item"}) {
    InputVertices& type = input.types.emplace_back(name);
    type.ids.push_back(UserId{7});
    type.attributes.weights.push_back(1);
    type.attributes.times.push_back(5);
  }
  for (const char* const name : {"buys", "sees"}) {
    InputEdges edges{.name = name,
                     .destination_type = 1,
                     .with_outgoing = true,
                     .with_ids = true,
                     .with_neighbour_degrees = true};
    edges.sources.push_back(0);
    edges.destinations.push_back(0);
    input.relations.push_back(std::move(edges));
  }
  const ScratchFolder folder = NewFolder();
  const Schema sound = Must(StoreGraph(std::move(input), {.out = folder.path() / "graph"})).schema;
  ASSERT_EQ(Must(sound.Along(1, Direction::kOutgoing)), 3);
  const auto decoded = [&](const auto& change) {
    Schema schema = sound;
    change(schema);
    return DecodeManifest(EncodeManifest(schema)).status();
  };
  for (const std::optional<int> reverse : std::vector<std::optional<int>>{{}, -1, 0, 1, 3, 4}) {
    EXPECT_THAT(decoded([&](Schema& schema) { schema.relations[0].reverse = reverse; }),
                FailsWith("does not match its reverse"));
  }
  EXPECT_THAT(decoded([](Schema& schema) { schema.outgoing[0].source_type = 0; }),
              FailsWith("does not match its reverse"));
  EXPECT_THAT(decoded([](Schema& schema) { schema.outgoing[1].table = 99; }),
              FailsWith("lacks a table"));
  EXPECT_THAT(decoded([](Schema& schema) { schema.time_unit = -1; }), FailsWith("unit of time"));
  const int edges = sound.outgoing[0].table;
  for (const auto& [table, name] : {std::pair(edges, kIdColumn),
                                    {edges, kDegreeSumColumn},
                                    {edges, kVisibleFromColumn},
                                    {sound.types[0].table, kWeightAliasColumn}}) {
    const int column = sound.tables[table].FindColumn(name).value();
    EXPECT_THAT(decoded([&](Schema& schema) { ++schema.tables[table].columns[column].width; }),
                FailsWith("lacks a table or a column"));
    EXPECT_THAT(decoded([&](Schema& schema) {
                  schema.tables[table].columns[column].type = Dtype::kFloat32;
                }),
                FailsWith("lacks a table or a column"));
  }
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
