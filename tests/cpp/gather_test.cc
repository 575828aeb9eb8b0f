#include "sampler/gather.h"

#include <hwy/targets.h>

#include <numeric>
#include <random>

#include "base/cpu.h"
#include "sampler/copy_rows.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

void ExpectExactRowsAtAnyAlignment(decltype(CopyRows) write) {
  std::mt19937_64 random(0);
  for (const size_t row_bytes : {2, 4, 8, 12, 63, 64, 66, 128, 400, 5000}) {
    // Each row by itself, so that a sanitizer sees a read beyond it.
    std::vector source(8, std::vector<std::byte>(row_bytes));
    for (std::vector<std::byte>& row : source) {
      for (std::byte& each : row) each = static_cast<std::byte>(1 + random() % 255);
    }
    for (size_t offset = 0; offset < kCacheLineBytes; ++offset) {
      std::vector<const std::byte*> rows(random() % 20);
      std::vector<std::byte> expected(rows.size() * row_bytes + 2 * kCacheLineBytes);
      for (size_t i = 0; i < rows.size(); ++i) {
        rows[i] = source[random() % source.size()].data();
        std::copy_n(rows[i], row_bytes, &expected[offset + i * row_bytes]);
      }
      Buffer<std::byte> written(expected.size(), {});
      write(rows, row_bytes, written.data() + offset);
      ASSERT_TRUE(std::ranges::equal(written, expected)) << row_bytes << " at " << offset;
    }
  }
}

TEST(CopyRows, WritesExactlyItsRows) { ExpectExactRowsAtAnyAlignment(CopyRows); }

TEST(StreamRows, WritesExactlyItsRowsWithEveryInstructionSet) {
  for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    ExpectExactRowsAtAnyAlignment(StreamRows);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Gather, StreamsManyRowsAsItCopiesThemOneByOne) {
  constexpr int kWidth = 333;
  InputGraph input;
  InputVertices& vertices = input.types.emplace_back();
  vertices.ids.append(std::array{UserId{0}, UserId{1}, UserId{2}});
  Matrix& features = vertices.attributes.features = {kWidth, Array<float>(3 * kWidth)};
  std::iota(features.values.begin(), features.values.end(), 0);
  const ScratchFolder folder = NewFolder();
  const Schema schema = Must(StoreGraph(std::move(input), {.out = folder.path()})).schema;
  const auto graph = Must(StoredGraph::Open(folder.path()));
  const ColumnRef column{schema.types[0].table, schema.VerticesOf(0).ColumnIndex("features")};
  constexpr size_t kRowBytes = kWidth * sizeof(float);
  std::vector<Row> rows(30'000);
  std::vector<std::byte> one_by_one(rows.size() * kRowBytes);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = static_cast<Row>(Mix(i) % 3);
    ASSERT_OK(GatherRows(*graph, column, {&rows[i], 1}, &one_by_one[i * kRowBytes]));
  }
  std::vector<std::byte> at_once(one_by_one.size());
  ASSERT_OK(GatherRows(*graph, column, rows, at_once.data()));
  EXPECT_TRUE(at_once == one_by_one);
}

}  // namespace
}  // namespace khop
