#include "tests/cpp/support.h"

namespace khop {
namespace {

class CacheTest : public testing::Test {
 protected:
  struct Outcome {
    std::vector<std::string> batches;
    int64_t remote_bytes;
  };

  std::shared_ptr<const Client> Connect(size_t cache_bytes) const {
    Source source = cluster_.Remote();
    source.cache_bytes = cache_bytes;
    return Must(Client::Open(source));
  }

  // The bytes leave out those that filled the cache.
  Outcome Load(const std::shared_ptr<const Client>& client) const {
    const auto loader = TrainLoader(client, options_);
    const int64_t before = client->remote_bytes();
    std::vector<std::string> batches = Drain(*loader);
    return {std::move(batches), client->remote_bytes() - before};
  }

  ScratchFolder folder_ = NewFolder();
  Schema schema_ = ModelGraph::Random(4, 2, 3000).Store({.out = folder_.path()});
  LocalCluster cluster_{folder_.path(), 3};
  std::shared_ptr<const Client> mapped_ = Must(Client::Open({.graph = folder_.path()}));
  LoaderOptions options_{
      .plan = {{4, 4},
               Layout::kBlocks,
               {{.name = "features"}, {.name = "features", .type = 1}, {"id", 0, true}}},
      .schedule = {.global_batch_size = 64},
      .epochs = 8,
      .threads = 0};
};

TEST_F(CacheTest, AnySizeKeepsItsBoundSavesBytesAndChangesNoBatch) {
  const Outcome expected = Load(mapped_);
  int64_t fewest_bytes = std::numeric_limits<int64_t>::max();
  for (const size_t size : {0, 100, 5000, 40'000, 1 << 20}) {
    const auto client = Connect(size);
    const Outcome outcome = Load(client);
    EXPECT_TRUE(outcome.batches == expected.batches) << size;
    EXPECT_LE(client->cached_bytes(), size);
    EXPECT_LT(outcome.remote_bytes, std::exchange(fewest_bytes, outcome.remote_bytes)) << size;
  }
}

TEST_F(CacheTest, ALaterLoaderSharesItWhateverItsColumnsAndItsOrder) {
  const auto client = Connect(20'000);
  Load(client);
  const size_t cached = client->cached_bytes();
  options_.plan.columns = {{.name = "id"}, {.name = "features"}, {.name = "id", .type = 1}};
  options_.schedule.shuffle = false;
  options_.threads = 3;
  EXPECT_TRUE(Load(client).batches == Load(mapped_).batches);
  EXPECT_EQ(client->cached_bytes(), cached);
  EXPECT_GT(cached, 19'000);
}

TEST_F(CacheTest, AFewBatchesAreNotWorthFillingIt) {
  options_.schedule.global_batch_size = 10'000;
  options_.epochs = 1;
  const auto client = Connect(1 << 20);
  Load(client);
  EXPECT_EQ(client->cached_bytes(), 0);
}

TEST(Cache, TakesTheRowsThatBatchesTouchNotThoseOfHighDegree) {
  // Every training vertex hears from the 20 last rows. The busiest rows are out of their reach.
  constexpr InputRow kSize = 3000;
  constexpr InputRow kHot = 20;
  ModelGraph model{{kSize}, {{}}};
  auto& pairs = model.relations[0].pairs;
  for (InputRow row = 0; row < kSize - kHot; ++row) {
    for (InputRow i = 0; i < kHot; ++i) {
      if (row % 3 == 0) pairs.emplace_back(kSize - 1 - i, row);
      if (row % 3 != 0) pairs.insert(pairs.end(), {{row, 3 * i + 1}, {3 * i + 1, row}});
    }
  }
  const ScratchFolder folder = NewFolder();
  model.Store({.out = folder.path()});
  const LocalCluster cluster(folder.path(), 2);
  constexpr size_t kRowBytes = ModelGraph::kFeatureWidth * sizeof(float);
  const auto bytes_per_batch = [&](size_t cached_rows) {
    Source source = cluster.Remote();
    source.cache_bytes = cached_rows * (kRowBytes + RowCache::kBytesPerKey);
    const auto client = Must(Client::Open(source));
    const auto loader = TrainLoader(client, {.plan = {{kAllNeighbours}, {}, {{"features"}}},
                                             .schedule = {.global_batch_size = 4},
                                             .threads = 0});
    const int64_t before = client->remote_bytes();
    const int64_t batches = std::ssize(Drain(*loader));
    return (client->remote_bytes() - before) / batches;
  };
  EXPECT_GE(bytes_per_batch(0) - bytes_per_batch(kHot), kHot * kRowBytes);
}

}  // namespace
}  // namespace khop
