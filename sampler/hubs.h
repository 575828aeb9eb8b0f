#pragma once

#include <span>

#include "sampler/neighbours.h"

// For samples that may be too large to hold. `spec` must have passed `CheckSpec`.
namespace khop {

// The most edges that `SampleNeighbours` could give.
absl::StatusOr<size_t> CountSampledEdges(const StoredGraph& graph, const SampleSpec& spec,
                                         std::span<const Vertex> vertices, const PerVertex& each);

struct Hub {
  Vertex vertex;
  PerVertex own;
};

// The edges [first, first + size) among those of one vertex.
struct EdgeWindow {
  size_t first = 0;
  size_t size = 0;
};

// Appends the edges of `hub` that lie in the window, and no count. Returns how many it has in all.
absl::StatusOr<size_t> TakeEdges(const StoredGraph& graph, const SampleSpec& spec, const Hub& hub,
                                 EdgeWindow window, Neighbours& out);

}  // namespace khop
