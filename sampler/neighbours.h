#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "graph/stored_graph.h"

namespace khop {

inline constexpr int64_t kAllNeighbours = -1;

struct SampleSpec {
  int relation = 0;
  // At most this many incoming edges per vertex, uniformly and without replacement.
  int64_t fanout = kAllNeighbours;
  uint64_t key = 0;
  // Whether to give each sampled edge's row too. It changes no draw.
  bool with_edge_rows = false;
};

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

// Appends a sample of each vertex's incoming edges to `out`. A vertex's sample depends on `spec`
// and the vertex alone. Ascending vertices are the quickest.
absl::Status SampleNeighbours(const StoredGraph& graph, const SampleSpec& spec,
                              std::span<const Vertex> vertices, Neighbours& out);

// The same for as many of the first vertices as add at most `max_edges`. Returns how many.
absl::StatusOr<size_t> SampleWithin(const StoredGraph& graph, const SampleSpec& spec,
                                    std::span<const Vertex> vertices, size_t max_edges,
                                    Neighbours& out);

// The most edges that a vertex may get.
inline size_t EdgeLimitOf(int64_t fanout) {
  return fanout == kAllNeighbours ? ~size_t{0} : static_cast<size_t>(fanout);
}

absl::Status CheckSpec(const Schema& schema, const SampleSpec& spec);

}  // namespace khop
