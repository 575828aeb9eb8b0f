#pragma once

#include "client/batch.h"

namespace khop {

// The vertices of one type that are sampled together, with what goes with each.
class Frontier {
 public:
  // The positions [first, end).
  void TakeRun(const Batch& batch, int type, size_t first, size_t end);
  // Those that `is_taken` marks among all positions.
  void TakeMarked(const Batch& batch, int type, std::span<const uint8_t> is_taken);

  std::span<const Vertex> vertices() const { return vertices_; }
  // Empty unless the batch's trees grow apart.
  std::span<const uint32_t> trees() const { return trees_; }
  PerVertex each() const { return {contexts_, times_}; }
  Position first() const { return first_; }

  // Turns offsets by vertex into offsets by position from `first()` on. It may swap the two.
  void Spread(Buffer<int64_t>& by_vertex, Buffer<int64_t>& by_position) const;

 private:
  void ReadTrees(const Trees& trees);

  Position first_{};
  std::span<const Vertex> vertices_;
  std::span<const uint32_t> trees_;
  Buffer<int64_t> contexts_;
  Buffer<int64_t> times_;
  // Only for marked vertices.
  std::span<const uint8_t> is_taken_;
  Buffer<Vertex> marked_vertices_;
  Buffer<uint32_t> marked_trees_;
};

}  // namespace khop
