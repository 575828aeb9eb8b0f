#include "sampler/relabeller.h"

#include <hwy/contrib/sort/vqsort.h>

#include <array>
#include <bit>
#include <limits>

#include "base/cpu.h"

namespace khop {
namespace {

using Wide = unsigned __int128;

constexpr size_t kFreshBlock = 8;

size_t WordsFor(int64_t bits) { return (bits + 63) / 64; }
uint64_t BitOf(uint64_t vertex) { return uint64_t{1} << (vertex % 64); }

KHOP_PER_CPU bool Mark(std::span<const Vertex> vertices, uint64_t type_size, uint64_t* bits) {
  for (const Vertex each : vertices) {
    const uint64_t vertex = Number(each);
    if (vertex >= type_size) [[unlikely]] {
      return false;
    }
    bits[vertex / 64] |= BitOf(vertex);
  }
  return true;
}

// Appends the sampled vertices that are not known to `batch`, and returns its new end. It may
// write a few entries beyond that.
KHOP_PER_CPU Vertex* AppendFresh(const uint64_t* known, const uint64_t* sampled, size_t words,
                                 Vertex* batch) {
  for (size_t word = 0; word < words; ++word) {
    uint64_t fresh = sampled[word] & ~known[word];
    Vertex* next = batch;
    batch += std::popcount(fresh);
    // Whole blocks, which the next word overwrites, spare a mispredicted branch per word.
    do {
      for (size_t i = 0; i < kFreshBlock; ++i, fresh &= fresh - 1) {
        *next++ = static_cast<Vertex>(word * 64 + std::countr_zero(fresh));
      }
    } while (fresh != 0);
  }
  return batch;
}

// The vertices of a batch as a bitmap, with the number of them before each word.
struct RankedBits {
  uint64_t* bits;
  uint32_t* before;

  uint32_t RankOf(Vertex each) const {
    const uint64_t vertex = Number(each);
    return before[vertex / 64] + std::popcount(bits[vertex / 64] & (BitOf(vertex) - 1));
  }
};

// Adds `more` to the set, which then holds exactly `batch`.
KHOP_PER_CPU void IndexBatch(RankedBits set, std::span<const uint64_t> more,
                             std::span<const Vertex> batch, Position* position_by_rank) {
  uint32_t count = 0;
  for (size_t word = 0; word < more.size(); ++word) {
    set.before[word] = count;
    count += std::popcount(set.bits[word] |= more[word]);
  }
  for (uint32_t i = 0; i < batch.size(); ++i) position_by_rank[set.RankOf(batch[i])] = Position{i};
}

// Two passes, so that neither has a load that waits for another.
KHOP_PER_CPU void LookUp(Relabeller::Piece piece, RankedBits set,
                         const Position* position_by_rank) {
  std::array<uint32_t, 512> ranks;
  for (size_t done = 0; done < piece.vertices.size(); done += ranks.size()) {
    const size_t count = std::min(ranks.size(), piece.vertices.size() - done);
    for (size_t i = 0; i < count; ++i) ranks[i] = set.RankOf(piece.vertices[done + i]);
    for (size_t i = 0; i < count; ++i) piece.positions[done + i] = position_by_rank[ranks[i]];
  }
}

void Sort(std::span<uint64_t> keys) { hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending()); }
void Sort(std::span<Wide> keys) {
  hwy::VQSort(reinterpret_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

}  // namespace

absl::Status Relabeller::Relabel(int64_t type_size, std::span<const Piece> pieces,
                                 Buffer<Vertex>& batch) {
  size_t sampled = 0;
  for (const Piece& piece : pieces) sampled += piece.vertices.size();
  if (sampled == 0) return absl::OkStatus();
  const size_t total = batch.size() + sampled;
  if (total > std::numeric_limits<uint32_t>::max()) {
    return absl::ResourceExhaustedError(
        "a hop sampled more than 2^32 edges; lower the fanout or the batch size");
  }
  bool in_range = false;
  // Sweeping a word of the bitmaps costs about as much as sorting half a vertex.
  if (type_size <= kMaxBitmapVertices && WordsFor(type_size) <= 2 * total) {
    in_range = RelabelByBitmap(type_size, pieces, sampled, batch);
  } else if (std::bit_width<uint64_t>(type_size) + std::bit_width(total) <= 64) {
    in_range = RelabelBySorting<uint64_t>(type_size, pieces, sampled, batch);
  } else {
    in_range = RelabelBySorting<Wide>(type_size, pieces, sampled, batch);
  }
  return in_range ? absl::OkStatus() : Damaged("a shard gave a vertex that the graph lacks");
}

bool Relabeller::RelabelByBitmap(int64_t type_size, std::span<const Piece> pieces, size_t sampled,
                                 Buffer<Vertex>& batch) {
  const size_t words = WordsFor(type_size);
  known_bits_.assign(words, 0);
  sampled_bits_.assign(words, 0);
  if (!Mark(batch, type_size, known_bits_.data())) return false;
  for (const Piece& piece : pieces) {
    if (!Mark(piece.vertices, type_size, sampled_bits_.data())) return false;
  }
  const size_t known = batch.size();
  batch.resize(std::min<size_t>(known + sampled, type_size) + kFreshBlock);
  batch.resize(AppendFresh(known_bits_.data(), sampled_bits_.data(), words, batch.data() + known) -
               batch.data());
  counts_before_.resize(words);
  positions_.resize(batch.size());
  const RankedBits set{known_bits_.data(), counts_before_.data()};
  IndexBatch(set, sampled_bits_, batch, positions_.data());
  for (const Piece& piece : pieces) LookUp(piece, set, positions_.data());
  return true;
}

// A key is a vertex above a tag that counts through the batch and then the pieces. So among equal
// vertices a known one sorts first, and its tag is its position.
template <typename Key>
bool Relabeller::RelabelBySorting(int64_t type_size, std::span<const Piece> pieces, size_t sampled,
                                  Buffer<Vertex>& batch) {
  const size_t known = batch.size();
  const size_t total = known + sampled;
  const int tag_bits = std::bit_width(total);
  keys_.resize(total * sizeof(Key));
  const std::span keys(reinterpret_cast<Key*>(keys_.data()), total);
  size_t next_tag = 0;
  uint64_t largest = 0;
  const auto add = [&](std::span<const Vertex> vertices) {
    for (const Vertex vertex : vertices) {
      largest = std::max<uint64_t>(largest, Number(vertex));
      keys[next_tag] = static_cast<Key>(Number(vertex)) << tag_bits | next_tag;
      ++next_tag;
    }
  };
  add(batch);
  for (const Piece& piece : pieces) add(piece.vertices);
  if (largest >= type_size) return false;
  Sort(keys);

  positions_.resize(total);
  batch.resize(total + 1);
  Vertex* const vertices = batch.data();
  uint32_t size = known;
  uint32_t position = 0;
  Vertex previous = kNoVertex;
  for (const Key key : keys) {
    const auto vertex = static_cast<Vertex>(key >> tag_bits);
    const auto tag = static_cast<uint32_t>(key & ((Key{1} << tag_bits) - 1));
    const bool first = std::exchange(previous, vertex) != vertex;
    const uint32_t if_first = tag < known ? tag : size;
    position = first ? if_first : position;
    vertices[size] = vertex;
    size += static_cast<uint32_t>(first) & static_cast<uint32_t>(tag >= known);
    positions_[tag] = Position{position};
  }
  batch.resize(size);

  const Position* found = positions_.data() + known;
  for (const Piece& piece : pieces) {
    std::copy_n(found, piece.vertices.size(), piece.positions);
    found += piece.vertices.size();
  }
  return true;
}

}  // namespace khop
