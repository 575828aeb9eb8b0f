#include "sampler/relabeller.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <limits>

#include "base/cpu.h"

namespace khop {
namespace {

using Cell = Relabeller::Cell;
using Wide = unsigned __int128;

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

// Fills `cells`, appends the fresh vertices after the `size` known ones, and returns the new size.
KHOP_PER_CPU size_t Rank(const uint64_t* known, const uint64_t* sampled, std::span<Cell> cells,
                         Vertex* batch, uint32_t size) {
  uint32_t known_before = 0;
  for (size_t word = 0; word < cells.size(); ++word) {
    uint64_t fresh = sampled[word] & ~known[word];
    cells[word] = {known[word], fresh, known_before, size};
    known_before += std::popcount(known[word]);
    for (; fresh != 0; fresh &= fresh - 1) {
      batch[size++] = static_cast<Vertex>(word * 64 + std::countr_zero(fresh));
    }
  }
  return size;
}

KHOP_PER_CPU void IndexKnown(std::span<const Vertex> known, const Cell* cells,
                             uint32_t* position_by_rank) {
  for (uint32_t position = 0; position < known.size(); ++position) {
    const uint64_t vertex = Number(known[position]);
    const Cell& cell = cells[vertex / 64];
    const uint32_t rank = cell.known_before + std::popcount(cell.known & (BitOf(vertex) - 1));
    position_by_rank[rank] = position;
  }
}

KHOP_PER_CPU void LookUp(Relabeller::Piece piece, const Cell* cells,
                         const uint32_t* position_by_rank) {
  for (size_t i = 0; i < piece.vertices.size(); ++i) {
    const uint64_t vertex = Number(piece.vertices[i]);
    const Cell& cell = cells[vertex / 64];
    const uint64_t below = BitOf(vertex) - 1;
    const uint32_t if_known =
        position_by_rank[cell.known_before + std::popcount(cell.known & below)];
    const uint32_t if_fresh = cell.fresh_position + std::popcount(cell.fresh & below);
    // A mask, because a branch here is a coin toss.
    const uint32_t is_known = -static_cast<uint32_t>((cell.known >> (vertex % 64)) & 1);
    piece.positions[i] = Position{if_fresh ^ ((if_fresh ^ if_known) & is_known)};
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
  cells_.resize(words);
  batch.resize(std::min<size_t>(known + sampled, type_size));
  batch.resize(Rank(known_bits_.data(), sampled_bits_.data(), cells_, batch.data(), known));
  // One more, which `LookUp` reads and discards for a vertex above all known ones.
  positions_.resize(known);
  positions_.push_back(0);
  IndexKnown({batch.data(), known}, cells_.data(), positions_.data());
  for (const Piece& piece : pieces) LookUp(piece, cells_.data(), positions_.data());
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
    positions_[tag] = position;
  }
  batch.resize(size);

  const uint32_t* found = positions_.data() + known;
  for (const Piece& piece : pieces) {
    for (size_t i = 0; i < piece.vertices.size(); ++i) piece.positions[i] = Position{*found++};
  }
  return true;
}

}  // namespace khop
