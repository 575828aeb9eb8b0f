#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "graph/stored_graph.h"
#include "sampler/sample_spec.h"

namespace khop {

// Ragged: the first `counts[0]` sources belong to the first vertex, and so on.
struct Neighbours {
  Buffer<int64_t> counts;
  Buffer<Vertex> sources;
  // In the relation's table: one for each source if they were asked for, and otherwise none.
  Buffer<Row> edge_rows;

  void clear() {
    counts.clear();
    sources.clear();
    edge_rows.clear();
  }
};

// Appends a sample of each vertex's incoming edges to `out`. A vertex's sample depends on `spec`,
// the vertex and its own part of `each` alone. Ascending vertices are the quickest.
absl::Status SampleNeighbours(const StoredGraph& graph, const SampleSpec& spec,
                              std::span<const Vertex> vertices, Neighbours& out,
                              const PerVertex& each = {});

// The same for as many of the first vertices as are sure to add at most `max_edges`. Returns how
// many.
absl::StatusOr<size_t> SampleWithin(const StoredGraph& graph, const SampleSpec& spec,
                                    std::span<const Vertex> vertices, const PerVertex& each,
                                    size_t max_edges, Neighbours& out);

}  // namespace khop
