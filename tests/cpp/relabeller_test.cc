#include "sampler/relabeller.h"

#include <algorithm>
#include <random>
#include <set>

#include "tests/cpp/support.h"

namespace khop {
namespace {

// The type's size chooses between bitmaps, 64-bit keys and 128-bit keys.
class Relabelling : public testing::TestWithParam<int64_t> {};

TEST_P(Relabelling, AppendsNewVerticesAscendingAndPointsAtThem) {
  const int64_t size = GetParam();
  std::mt19937_64 random(size);
  std::vector<Vertex> candidates = {Vertex{0}, Vertex{size - 1}};
  for (int i = 0; i < 500; ++i) candidates.push_back(static_cast<Vertex>(random() % size));
  Relabeller relabeller;
  Buffer<Vertex> batch;
  batch.push_back(candidates.back());
  for (int hop = 0; hop < 4; ++hop) {
    std::vector<Vertex> sampled(300);
    for (Vertex& vertex : sampled) vertex = candidates[random() % candidates.size()];
    std::vector<Vertex> expected(batch.begin(), batch.end());
    for (const Vertex vertex : std::set(sampled.begin(), sampled.end())) {
      if (!std::ranges::contains(batch, vertex)) expected.push_back(vertex);
    }
    std::vector<Position> positions(sampled.size());
    const std::array<Relabeller::Piece, 2> pieces = {
        {{std::span(sampled).first(100), positions.data()},
         {std::span(sampled).subspan(100), &positions[100]}}};

    ASSERT_OK(relabeller.Relabel(size, pieces, batch));

    ASSERT_TRUE(std::ranges::equal(batch, expected));
    for (size_t i = 0; i < sampled.size(); ++i) ASSERT_EQ(batch[Number(positions[i])], sampled[i]);
  }
}

TEST_P(Relabelling, RefusesAVertexOutsideTheType) {
  for (const Vertex outside : {Vertex{GetParam()}, Vertex{-1}}) {
    const std::vector<Vertex> sampled(100, outside);
    std::vector<Position> positions(sampled.size());
    const std::array<Relabeller::Piece, 1> pieces = {{{sampled, positions.data()}}};
    Buffer<Vertex> batch;
    EXPECT_THAT(Relabeller().Relabel(GetParam(), pieces, batch), FailsWith("the graph lacks"));
  }
}

INSTANTIATE_TEST_SUITE_P(TypeSize, Relabelling,
                         testing::Values(1, 64, 1000, 10'000'000, int64_t{1} << 40,
                                         int64_t{1} << 62));

}  // namespace
}  // namespace khop
