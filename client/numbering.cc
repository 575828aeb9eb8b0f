#include "client/numbering.h"

#include <bit>

#include "client/value_checks.h"

namespace khop {

absl::Status Numbering::Begin(const Schema& schema, const Batch& batch) {
  schema_ = &schema;
  tree_bits_ = std::bit_width(std::max<size_t>(batch.trees.contexts.size(), 1) - 1);
  if (!batch.trees.grows_apart) return absl::OkStatus();
  keys_.resize(batch.types.size());
  for (int type = 0; type < keys_.size(); ++type) {
    if (tree_bits_ > 32 ||
        std::bit_width<uint64_t>(schema.VerticesOf(type).rows()) + tree_bits_ > 63) {
      return Invalid("a batch cannot keep ", batch.trees.contexts.size(), " seeds apart");
    }
    const VertexSet& set = batch.types[type];
    keys_[type].resize(set.vertices.size());
    for (size_t i = 0; i < set.vertices.size(); ++i) {
      keys_[type][i] = Vertex{Number(set.vertices[i]) << tree_bits_ | set.trees[i]};
    }
  }
  return absl::OkStatus();
}

absl::Status Numbering::AddTrees(int type, std::span<const uint32_t> trees,
                                 DrawnEdges& edges) const {
  if (trees.empty()) return absl::OkStatus();
  // The shift could hide a number that is out of range.
  KHOP_RETURN_IF_ERROR(CheckVertices(*schema_, type, edges.neighbours));
  Vertex* neighbour = edges.neighbours.data();
  const int bits = tree_bits_;
  for (size_t i = 0; i < trees.size(); ++i) {
    const int64_t tree = trees[i];
    for (const Vertex* end = edges.neighbours.data() + edges.offsets[i + 1]; neighbour < end;
         ++neighbour) {
      *neighbour = Vertex{Number(*neighbour) << bits | tree};
    }
  }
  return absl::OkStatus();
}

absl::Status Numbering::Relabel(int type, std::span<const Relabeller::Piece> pieces, Batch& batch) {
  VertexSet& set = batch.types[type];
  if (!batch.trees.grows_apart) return relabeller_.Relabel(KeyCount(type), pieces, set.vertices);
  KHOP_RETURN_IF_ERROR(relabeller_.Relabel(KeyCount(type), pieces, keys_[type]));
  const std::span<const Vertex> fresh = std::span(keys_[type]).subspan(set.vertices.size());
  const int bits = tree_bits_;
  std::ranges::transform(fresh, set.vertices.extend(fresh.size()),
                         [=](Vertex key) { return Vertex{Number(key) >> bits}; });
  std::ranges::transform(fresh, set.trees.extend(fresh.size()),
                         [=](Vertex key) { return Number(key) & ((int64_t{1} << bits) - 1); });
  return absl::OkStatus();
}

}  // namespace khop
