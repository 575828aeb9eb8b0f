#include "client/frontier.h"

namespace khop {

void Frontier::TakeRun(const Batch& batch, int type, size_t first, size_t end) {
  const VertexSet& set = batch.types[type];
  first_ = static_cast<Position>(first);
  is_taken_ = {};
  vertices_ = std::span(set.vertices).subspan(first, end - first);
  trees_ = {};
  if (batch.trees.grows_apart) trees_ = std::span(set.trees).subspan(first, end - first);
  ReadTrees(batch.trees);
}

void Frontier::TakeMarked(const Batch& batch, int type, std::span<const uint8_t> is_taken) {
  const VertexSet& set = batch.types[type];
  first_ = {};
  is_taken_ = is_taken;
  marked_vertices_.clear();
  marked_trees_.clear();
  for (size_t i = 0; i < is_taken.size(); ++i) {
    if (is_taken[i] == 0) continue;
    marked_vertices_.push_back(set.vertices[i]);
    if (batch.trees.grows_apart) marked_trees_.push_back(set.trees[i]);
  }
  vertices_ = marked_vertices_;
  trees_ = marked_trees_;
  ReadTrees(batch.trees);
}

void Frontier::ReadTrees(const Trees& trees) {
  contexts_.resize(trees_.size());
  times_.resize(trees.times.empty() ? 0 : trees_.size());
  for (size_t i = 0; i < contexts_.size(); ++i) contexts_[i] = trees.contexts[trees_[i]];
  for (size_t i = 0; i < times_.size(); ++i) times_[i] = trees.times[trees_[i]];
}

void Frontier::Spread(Buffer<int64_t>& by_vertex, Buffer<int64_t>& by_position) const {
  if (is_taken_.empty()) {
    by_position.swap(by_vertex);
    return;
  }
  by_position.assign(1, 0);
  int64_t* ends = by_position.extend(is_taken_.size());
  for (size_t taken = 0; const uint8_t mark : is_taken_) *ends++ = by_vertex[taken += mark];
}

}  // namespace khop
