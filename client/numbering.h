#pragma once

#include "client/batch.h"
#include "client/drawn_edges.h"
#include "sampler/relabeller.h"

namespace khop {

// Gives a batch's sampled neighbours their positions. Where its trees grow apart, a vertex has one
// in each tree, so what is relabelled is a key: the vertex's number above that of its tree.
// It holds only scratch memory. Not for sharing between threads.
class Numbering {
 public:
  // `batch` holds its seeds.
  absl::Status Begin(const Schema& schema, const Batch& batch);

  // A bound on a type's keys, and those that the batch has. Without trees, they are the vertices.
  int64_t KeyCount(int type) const { return schema_->VerticesOf(type).rows() << tree_bits_; }
  std::span<const Vertex> KeysOf(const Batch& batch, int type) const {
    return batch.trees.grows_apart ? keys_[type] : batch.types[type].vertices;
  }

  // Turns neighbours into keys, given the trees of the vertices that drew them.
  absl::Status AddTrees(int type, std::span<const uint32_t> trees, DrawnEdges& edges) const;
  // `pieces` hold keys. Those that the batch lacks join it.
  absl::Status Relabel(int type, std::span<const Relabeller::Piece> pieces, Batch& batch);

 private:
  const Schema* schema_ = nullptr;
  int tree_bits_ = 0;
  std::vector<Buffer<Vertex>> keys_;
  Relabeller relabeller_;
};

}  // namespace khop
