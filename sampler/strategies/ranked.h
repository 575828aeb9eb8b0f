#pragma once

#include <bit>

#include "base/cpu.h"
#include "sampler/lowest.h"
#include "sampler/strategies/strategy.h"

namespace khop {

// Gives every edge a score by `Scorer`, and takes those that score lowest.
template <typename Word, typename Scorer>
class TakeLowest : public Picker<Word> {
 public:
  explicit TakeLowest(const SampleSpec& spec) : spec_(spec), scorer_(spec), lowest_(spec.fanout) {}

  absl::Status Choose(const Tile<Word>& tile, Neighbours& out) {
    constexpr size_t kListsAhead = 4;
    KHOP_RETURN_IF_ERROR(scorer_.Read(tile));
    const Word** picks = this->MakeRoom(CountEdges<Word>(tile.lists, spec_.fanout, out));
    for (size_t i = 0; i < tile.size(); ++i) {
      const auto ahead = scorer_.InputOf(tile, std::min(i + kListsAhead, tile.size() - 1));
      Prefetch(ahead.data(), std::min<size_t>(ahead.size_bytes(), 16 * kCacheLineBytes));
      const List<Word> list = tile.lists[i];
      if (list.size() > LowestScores::kMaxPlaces) return Invalid("cannot rank over 2^32 edges");
      if (list.size() <= spec_.fanout && !Scorer::kKeepsRanking) {
        for (const Word& source : list) *picks++ = &source;
        continue;
      }
      lowest_.Reset();
      for (auto rest = scorer_.InputOf(tile, i); !rest.empty();) {
        const size_t size = std::min(rest.size(), LowestScores::kMaxBlock);
        scorer_.Score(tile, i, rest.first(size), lowest_.block());
        lowest_.Add(size);
        rest = rest.subspan(size);
      }
      for (const uint32_t place : lowest_.Finish()) *picks++ = &list[place];
    }
    return this->ReadPicks(picks, out);
  }

 private:
  SampleSpec spec_;
  Scorer scorer_;
  LowestScores lowest_;
};

template <typename Word>
class HeaviestFirst {
 public:
  static constexpr bool kKeepsRanking = true;

  explicit HeaviestFirst(const SampleSpec& /*spec*/) {}

  absl::Status Read(const Tile<Word>& tile) {
    const int column = tile.adjacency.edges().ColumnIndex(kWeightColumn);
    return tile.adjacency.ReadBeside(column, tile.lists, weights_.data());
  }
  std::span<const float> InputOf(const Tile<Word>& tile, size_t i) const {
    return {weights_[i], tile.lists[i].size()};
  }
  KHOP_PER_CPU static void Score(const Tile<Word>& /*tile*/, size_t /*i*/,
                                 std::span<const float> weights, int32_t* scores) {
    for (const float weight : weights) {
      // Adding 0 turns -0 into 0.
      const auto bits = std::bit_cast<int32_t>(weight + 0.0F);
      *scores++ = bits >= 0 ? ~bits : bits & 0x7fffffff;
    }
  }

 private:
  PerTile<const float*> weights_;
};

// LABOR-0 (Balin and Catalyurek, 2023) with a fixed count: a source has one random score for all
// the vertices that may pick it.
template <typename Word>
class RandomBySource {
 public:
  static constexpr bool kKeepsRanking = false;

  explicit RandomBySource(const SampleSpec& spec) : key_(spec.key) {}

  static absl::Status Read(const Tile<Word>& /*tile*/) { return absl::OkStatus(); }
  static List<Word> InputOf(const Tile<Word>& tile, size_t i) { return tile.lists[i]; }
  KHOP_PER_CPU void Score(const Tile<Word>& tile, size_t i, List<Word> sources,
                          int32_t* __restrict scores) const {
    const uint64_t key = tile.InContext(key_, i);
    for (const Word source : sources) *scores++ = static_cast<int32_t>(Scramble(key, source));
  }

 private:
  // Below 2^32 it is a keyed bijection, of 32-bit products, which every vector unit has. The
  // constants are those of Wellons's triple32.
  static uint32_t Scramble(uint64_t key, uint64_t source) {
    auto x = static_cast<uint32_t>(source + key) + static_cast<uint32_t>(Mix(source >> 32));
    x = (x ^ x >> 17) * 0xed5ad4bb;
    x = (x ^ x >> 11 ^ static_cast<uint32_t>(key >> 32)) * 0xac4c1b51;
    x = (x ^ x >> 15) * 0x31848bab;
    return x ^ x >> 14;
  }

  uint64_t key_;
};

}  // namespace khop
