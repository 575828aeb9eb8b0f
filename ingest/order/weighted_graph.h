#pragma once

#include <cstdint>
#include <span>

#include "ingest/array.h"

namespace khop {

// What a vertex, or a cluster of them, adds to its shard.
struct Load {
  uint64_t bytes = 0;
  uint64_t training = 0;

  Load& operator+=(const Load& other) {
    *this = {bytes + other.bytes, training + other.training};
    return *this;
  }
};

inline Load Sum(std::span<const Load> loads) {
  Load total;
  for (const Load& load : loads) total += load;
  return total;
}

// A view of an undirected graph that is to be ordered: the input, or a coarser form of it.
struct WeightedGraph {
  // Vertex v has the edges [offsets[v], offsets[v + 1]).
  std::span<const uint64_t> offsets;
  std::span<const uint32_t> neighbours;
  // If empty, each edge weighs 1.
  std::span<const uint32_t> weights;
  std::span<const Load> loads;

  uint32_t size() const { return loads.size(); }
  uint32_t WeightOf(uint64_t edge) const { return weights.empty() ? 1 : weights[edge]; }
};

// The memory behind a `WeightedGraph`.
struct OwnedGraph {
  Array<uint64_t> offsets{1, 0};
  Array<uint32_t> neighbours;
  Array<uint32_t> weights;
  Array<Load> loads;

  WeightedGraph view() const { return {offsets, neighbours, weights, loads}; }
};

}  // namespace khop
