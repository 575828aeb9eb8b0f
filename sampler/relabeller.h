#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "base/status.h"
#include "graph/ids.h"

namespace khop {

// Turns sampled vertices into positions in a batch. Vertices that the batch lacks join it in
// ascending order, so later reads sweep the graph forwards and each shard's share is one run:
//
//   batch [7, 3], sampled [9, 3, 1, 9]  ->  batch [7, 3, 1, 9], positions [3, 1, 2, 3]
//
// It holds only scratch memory. Not for sharing between threads.
class Relabeller {
 public:
  struct Piece {
    std::span<const Vertex> vertices;
    Position* positions;
  };

  // Bitmaps serve vertex types of up to this size, in 10 MB. Larger types are sorted instead.
  static constexpr int64_t kMaxBitmapVertices = int64_t{1} << 25;

  // `batch` holds distinct vertices of a type that has `type_size` of them.
  absl::Status Relabel(int64_t type_size, std::span<const Piece> pieces, Buffer<Vertex>& batch);

 private:
  bool RelabelByBitmap(int64_t type_size, std::span<const Piece> pieces, size_t sampled,
                       Buffer<Vertex>& batch);
  template <typename Key>
  bool RelabelBySorting(int64_t type_size, std::span<const Piece> pieces, size_t sampled,
                        Buffer<Vertex>& batch);

  Buffer<uint64_t> known_bits_;
  Buffer<uint64_t> sampled_bits_;
  Buffer<uint32_t> counts_before_;
  Buffer<Position> positions_;
  Buffer<std::byte> keys_;
};

}  // namespace khop
