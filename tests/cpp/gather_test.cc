#include "sampler/gather.h"

#include <numeric>
#include <random>

#include "sampler/row_writers.h"
#include "tests/cpp/support.h"

namespace khop {
namespace {

TEST(StreamingWriter, WritesExactlyItsRowsAtAnyAlignment) {
  std::mt19937_64 random(0);
  std::vector<std::byte> source(4096);
  for (std::byte& each : source) each = static_cast<std::byte>(1 + random() % 255);
  for (const size_t row_bytes : {2, 12, 63, 64, 66, 400}) {
    for (size_t offset = 0; offset < kCacheLineBytes; ++offset) {
      std::vector<std::byte> expected(8192);
      Buffer<std::byte> written(expected.size(), {});
      {
        StreamingWriter writer(written.data() + offset);
        for (size_t row = 0, rows = random() % 16; row < rows; ++row) {
          const std::byte* const from = &source[random() % (source.size() - row_bytes)];
          writer.Write(from, row_bytes);
          std::copy_n(from, row_bytes, &expected[offset + row * row_bytes]);
        }
      }
      ASSERT_TRUE(std::ranges::equal(written, expected)) << row_bytes << " at " << offset;
    }
  }
}

TEST(Gather, StreamsLongRowsInPiecesAsItCopiesThemOneByOne) {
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
