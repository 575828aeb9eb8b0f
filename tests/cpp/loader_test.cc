#include <algorithm>
#include <numeric>
#include <thread>

#include "tests/cpp/batch_bytes.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

using testing::ElementsAreArray;
using testing::UnorderedElementsAreArray;

class LoaderTest : public testing::Test {
 protected:
  LoaderTest() {
    graph_.Store({.out = folder_.path()});
    client_ = Must(Client::Open({.graph = folder_.path()}));
  }

  // By step, over all epochs: the ids of all ranks' seeds.
  std::vector<std::vector<UserId>> GlobalBatches(int world_size, int64_t batch_size) {
    std::vector<std::vector<UserId>> steps;
    for (int rank = 0; rank < world_size; ++rank) {
      const auto loader = TrainLoader(
          client_,
          {.plan = {.columns = {{.name = "id"}}},
           .schedule = {.global_batch_size = batch_size, .rank = rank, .world_size = world_size},
           .epochs = 2});
      size_t step = 0;
      while (const auto batch = Must(loader->Next())) {
        if (rank == 0) steps.emplace_back();
        std::ranges::copy(ValuesOf<UserId>(batch->columns[0]),
                          std::back_inserter(steps.at(step++)));
        EXPECT_LT(std::abs(std::ssize(batch->seed_ordinals) * world_size - batch->global_size),
                  world_size);
      }
      EXPECT_EQ(step, steps.size());
    }
    return steps;
  }

  ModelGraph graph_ = ModelGraph::Random(1, 1, 400);
  ScratchFolder folder_ = NewFolder();
  std::shared_ptr<const Client> client_;
  LoaderOptions options_{.plan = {{4, 3}, Layout::kBlocks, {{.name = "features"}}},
                         .schedule = {.global_batch_size = 16},
                         .epochs = 2};
};

TEST_F(LoaderTest, RowsInPlaceEqualTheCopiedOnes) {
  options_.plan.columns.push_back({.name = "features", .in_place = true});
  const auto batch = Must(TrainLoader(client_, options_)->Next());
  const size_t row_bytes = client_->schema().VerticesOf(0).GetColumn("features").row_bytes();
  std::vector<std::byte> rows;
  for (const std::byte* row : batch->addresses[1]) rows.insert(rows.end(), row, row + row_bytes);
  EXPECT_THAT(rows, ElementsAreArray(batch->columns[0].begin(), batch->columns[0].end()));
  EXPECT_NE(batch->addresses[1][0], batch->columns[1].data());
}

TEST_F(LoaderTest, EveryTrainingVertexIsASeedOncePerEpoch) {
  std::vector<UserId> train;
  for (InputRow row = 0; row < graph_.sizes[0]; row += 3) train.push_back(ModelGraph::IdOf(row));
  for (const int64_t batch_size : {1, 7, 1000}) {
    const auto steps = GlobalBatches(1, batch_size);
    ASSERT_EQ(steps.size(), 2 * ((train.size() + batch_size - 1) / batch_size));
    std::array<std::vector<UserId>, 2> epochs;
    for (size_t step = 0; step < steps.size(); ++step) {
      std::ranges::copy(steps[step], std::back_inserter(epochs[2 * step / steps.size()]));
    }
    EXPECT_THAT(epochs[0], UnorderedElementsAreArray(train));
    EXPECT_THAT(epochs[1], UnorderedElementsAreArray(train));
    EXPECT_EQ(epochs[0] == epochs[1], batch_size >= train.size());
  }
}

TEST_F(LoaderTest, GlobalBatchesDoNotDependOnTheNumberOfRanks) {
  const auto alone = GlobalBatches(1, 7);
  for (const int world_size : {2, 3, 9}) EXPECT_EQ(GlobalBatches(world_size, 7), alone);
}

TEST_F(LoaderTest, UnshuffledSeedsKeepTheirOrder) {
  std::vector<UserId> ids;
  for (const InputRow row : {9, 2, 30, 4, 17}) ids.push_back(ModelGraph::IdOf(row));
  Router router(client_);
  const auto loader =
      Must(Loader::Create(client_, Must(Seeds::OfIds(router, 0, ids)),
                          {.plan = {.columns = {{.name = "id"}}}, .schedule = {.shuffle = false}}));
  const auto batch = Must(loader->Next());
  EXPECT_TRUE(std::ranges::equal(ValuesOf<UserId>(batch->columns[0]), ids));
  EXPECT_THAT(std::span(batch->seed_ordinals), ElementsAreArray({0, 1, 2, 3, 4}));
}

TEST_F(LoaderTest, ASplitLeftInItsShardsGivesTheSameBatches) {
  Router router(client_);
  const auto loader = Must(Loader::Create(
      client_, Must(Seeds::OfSplit(router, 0, kTrainSplit, /*max_listed=*/0)), options_));
  EXPECT_EQ(Drain(*loader), Drain(*TrainLoader(client_, options_)));
}

TEST_F(LoaderTest, ThreadsAndPrefetchingChangeNothingAndTheSeedDoes) {
  const auto expected = Drain(*TrainLoader(client_, options_));
  for (const int threads : {0, 4}) {
    for (const size_t bytes : {size_t{0}, size_t{1} << 30}) {
      options_.threads = threads;
      options_.prefetch_bytes = bytes;
      EXPECT_EQ(Drain(*TrainLoader(client_, options_)), expected);
    }
  }
  options_.schedule.seed = 1;
  EXPECT_NE(Drain(*TrainLoader(client_, options_)), expected);
}

TEST_F(LoaderTest, PrefetchingFillsItsBudgetAndNoMore) {
  options_.schedule.global_batch_size = 1000;
  options_.repeat_first_epoch = true;
  options_.epochs = 100;
  const size_t batch_bytes = Must(TrainLoader(client_, options_)->Next())->CountBytes();
  options_.threads = 8;
  options_.prefetch_bytes = 3 * batch_bytes + batch_bytes / 2;
  const auto loader = TrainLoader(client_, options_);
  for (int step = 0; step < 20; ++step) {
    while (loader->buffered_bytes() < 3 * batch_bytes) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    ASSERT_EQ(loader->buffered_bytes(), 3 * batch_bytes);
    Must(loader->Next());
  }
}

TEST_F(LoaderTest, ABatchStaysAsItIsWhileHeld) {
  auto loader = TrainLoader(client_, options_);
  const auto held = Must(loader->Next());
  const std::string bytes = BytesOf(*held);
  Drain(*loader);
  loader.reset();
  EXPECT_EQ(BytesOf(*held), bytes);
}

TEST_F(LoaderTest, RefusesWhatItCannotLoad) {
  Router router(client_);
  const std::array twice = {ModelGraph::IdOf(7), ModelGraph::IdOf(7)};
  EXPECT_THAT(Seeds::OfIds(router, 0, twice).status(), FailsWith("0 is listed twice"));
  const std::array unknown = {UserId{5}};
  EXPECT_THAT(Seeds::OfIds(router, 0, unknown).status(), FailsWith("with the id 5"));
  EXPECT_THAT(Seeds::OfSplit(router, 0, "val").status(), FailsWith("no 'val' split"));
  const Seeds all = Seeds::OfType(client_->schema(), 0);
  EXPECT_THAT(Loader::Create(client_, all, {.plan = {.columns = {{.name = "age"}}}}).status(),
              FailsWith("no 'age'"));
  EXPECT_THAT(Loader::Create(client_, all, {.schedule = {.rank = 1}}).status(),
              FailsWith("no rank 1"));
}

}  // namespace
}  // namespace khop
