#pragma once

#include <span>
#include <vector>

#include "client/router.h"

namespace khop {

inline constexpr int64_t kMaxWalkLength = int64_t{1} << 24;

// docs/walks.md has the odds.
struct WalkOptions {
  // In steps.
  int64_t length = 0;
  // Of the starts.
  int type = 0;
  // A relation for each step, over and over. Without any, it is the one from `type` to itself.
  std::vector<int> path;
  Direction direction = Direction::kOutgoing;
  bool weighted = false;
  // node2vec's. A step back weighs 1 / p, and one to a vertex without an edge back 1 / q.
  double p = 1;
  double q = 1;
  // The chance that a step goes back to the start.
  double restart = 0;
  uint64_t seed = 0;
  // Gives the user's ids for the types whose ids are integers. All else is vertex numbers.
  bool as_ids = false;
};

struct Walks {
  // The vertex type of each column, of which there is one more than there are steps.
  std::vector<int> types;
  // A row for each walk, from its start on. Past its length, it repeats its last entry.
  Buffer<int64_t> entries;
  // In vertices. A dead end makes a walk short.
  Buffer<int64_t> lengths;

  std::span<const int64_t> Of(size_t walk) const {
    return std::span(entries).subspan(walk * types.size(), lengths[walk]);
  }
};

// A walk depends on the graph, the options, its start and its position, which counts on from
// `first_position`. So starts may repeat, and the slices of a batch can be walked apart.
absl::StatusOr<Walks> Walk(Router& router, const WalkOptions& options,
                           std::span<const Vertex> starts, int64_t first_position = 0);

}  // namespace khop
