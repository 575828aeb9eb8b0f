#pragma once

#include <cstring>

#include "base/cpu.h"
#include "sampler/floyd.h"
#include "sampler/strategies/strategy.h"

namespace khop {

// Without replacement.
template <typename Word>
class DrawUniform : public Picker<Word> {
 public:
  explicit DrawUniform(const SampleSpec& spec) : fanout_(spec.fanout), key_(spec.key) {}

  absl::Status Choose(const Tile<Word>& tile, Neighbours& out) {
    const size_t total = CountEdges<Word>(tile.lists, fanout_, out);
    const Word** const picks = this->MakeRoom(total);
    PickFronts(tile.vertices.data(), tile.lists, picks);
    if (!tile.each.contexts.empty()) {
      for (size_t v = 0; v < long_count_; ++v) keys_[v] = tile.InContext(keys_[v], longs_[v].list);
    }
    if (sizeof(Word) == sizeof(uint32_t) && fanout_ <= kMaxLockstepFanout) {
      RedrawInLockstep(tile.lists);
    } else {
      RedrawOneByOne(tile.lists);
    }
    return this->ReadPicks(picks + total, out);
  }

 private:
  // A list that is longer than the fanout, and where its picks start.
  struct LongList {
    size_t list;
    const Word** picks;
  };

  // Picks each list's first edges, which is all of a short list, and notes the long ones.
  KHOP_PER_CPU void PickFronts(const Vertex* tile, std::span<const List<Word>> lists,
                               const Word** picks) {
    // Whole blocks, which the next list overwrites, spare a mispredicted branch per list.
    constexpr size_t kBlock = 8;
    using Addresses [[gnu::vector_size(kBlock / 2 * sizeof(uintptr_t))]] = uintptr_t;
    constexpr Addresses kSteps = {0, sizeof(Word), 2 * sizeof(Word), 3 * sizeof(Word)};
    const size_t fanout = fanout_;
    size_t longs = 0;
    for (size_t i = 0; i < lists.size(); ++i) {
      const size_t count = std::min(lists[i].size(), fanout);
      const auto first = reinterpret_cast<uintptr_t>(lists[i].data());
      for (size_t at = 0; at == 0 || at < count; at += kBlock) {
        const Addresses front = kSteps + (first + at * sizeof(Word));
        const Addresses back = front + kBlock / 2 * sizeof(Word);
        std::memcpy(static_cast<void*>(picks + at), &front, sizeof(front));
        std::memcpy(static_cast<void*>(picks + at + kBlock / 2), &back, sizeof(back));
      }
      longs_[longs] = {i, picks};
      keys_[longs] = Number(tile[i]);
      sizes_[longs] = static_cast<uint32_t>(lists[i].size());
      longs += lists[i].size() > fanout ? 1 : 0;
      picks += count;
    }
    for (size_t i = 0; i < longs; ++i) keys_[i] = Derive(key_, keys_[i]);
    long_count_ = longs;
  }

  void RedrawInLockstep(std::span<const List<Word>> lists) {
    const size_t count = long_count_;
    const size_t fanout = fanout_;
    if (fanout == 0) return;
    narrow_indices_.resize(count * fanout);
    DrawInLockstep({keys_.data(), count}, sizes_.data(), fanout, narrow_indices_.data());
    for (size_t v = 0; v < count; ++v) {
      const auto [list, picks] = longs_[v];
      const Word* const first = lists[list].data();
      const uint32_t* const indices = narrow_indices_.data() + v;
      for (size_t i = 0; i < fanout; ++i) picks[i] = first + indices[i * count];
    }
  }

  void RedrawOneByOne(std::span<const List<Word>> lists) {
    for (size_t v = 0; v < long_count_; ++v) {
      const auto [list, picks] = longs_[v];
      wide_indices_.resize(fanout_);
      large_draw_.Draw(keys_[v], lists[list].size(), wide_indices_);
      for (size_t i = 0; i < fanout_; ++i) picks[i] = &lists[list][wide_indices_[i]];
    }
  }

  size_t fanout_;
  uint64_t key_;
  // Of the tile's long lists.
  size_t long_count_ = 0;
  PerTile<LongList> longs_;
  PerTile<uint64_t> keys_;
  PerTile<uint32_t> sizes_;
  Buffer<uint32_t> narrow_indices_;
  Buffer<uint64_t> wide_indices_;
  LargeDraw large_draw_;
};

template <typename Word>
class DrawUniformWithReplacement : public Picker<Word> {
 public:
  explicit DrawUniformWithReplacement(const SampleSpec& spec) : spec_(spec) {}

  absl::Status Choose(const Tile<Word>& tile, Neighbours& out) {
    if (spec_.fanout == 1) return ChooseOne(tile, out);
    const Word** picks = this->MakeRoom(tile, spec_);
    int64_t* const counts = out.counts.extend(tile.size());
    for (size_t i = 0; i < tile.size(); ++i) {
      const List<Word> list = tile.lists[i];
      RandomStream draws(tile.KeyOf(spec_.key, i));
      counts[i] = spec_.MostEdges(list.size());
      picks = std::generate_n(picks, counts[i], [&] { return &list[draws.Below(list.size())]; });
    }
    return this->ReadPicks(picks, out);
  }

 private:
  // The same draws, without the loops that would be most of a walk's step.
  absl::Status ChooseOne(const Tile<Word> tile, Neighbours& out) {
    const Word** picks = this->MakeRoom(tile.size());
    int64_t* const counts = out.counts.extend(tile.size());
    const uint64_t key = spec_.key;
    for (size_t i = 0; i < tile.size(); ++i) {
      const List<Word> list = tile.lists[i];
      *picks = list.data() + RandomStream(tile.KeyOf(key, i)).Below(list.size());
      picks += counts[i] = list.empty() ? 0 : 1;
    }
    return this->ReadPicks(picks, out);
  }

  SampleSpec spec_;
};

}  // namespace khop
