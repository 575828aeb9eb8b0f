#pragma once

#include <span>

#include "client/router.h"

namespace khop {

// All but `reduction` choose the neighbours, which are those of a plan's first hop.
struct AggregateOptions {
  int relation = 0;
  Reduction reduction = Reduction::kMean;
  int64_t fanout = kAllNeighbours;
  Strategy strategy = Strategy::kUniform;
  bool with_replacement = false;
  Direction direction = Direction::kIncoming;
  uint64_t seed = 0;
};

struct Aggregates {
  size_t width = 0;
  // A row for each vertex, of zeros if it has no neighbours.
  Buffer<float> values;
  // The edges that went into each row.
  Buffer<int64_t> counts;

  std::span<const float> Of(size_t i) const { return std::span(values).subspan(i * width, width); }
};

// Reduces the features of each vertex's neighbours, on the shards that hold them. Vertices may
// repeat. With `times`, one for each, nothing later counts, and each position draws apart.
absl::StatusOr<Aggregates> Aggregate(Router& router, const AggregateOptions& options,
                                     std::span<const Vertex> vertices,
                                     std::span<const int64_t> times = {});

}  // namespace khop
