#pragma once

#include "client/router.h"

namespace khop {

// One relation's sampled edges before they are relabelled, in a form that can be sifted.
struct DrawnEdges {
  // Of the vertices that were sampled.
  Buffer<int64_t> offsets;
  Buffer<Vertex> neighbours;
  // Empty unless they were asked for.
  Buffer<Row> rows;

  // Points a query's results here.
  void Receive(SampleQuery& query) {
    rows.clear();
    query.offsets = &offsets;
    query.edge_rows = &rows;
  }
  // Copies the neighbours of a query that has been answered.
  void Join(const SampleQuery& query) {
    neighbours.clear();
    for (const std::span<const Vertex> piece : query.pieces) neighbours.append(piece);
  }

  // Removes the edges whose neighbour is `kNoVertex`.
  void Compact() {
    int64_t kept = 0;
    int64_t edge = 0;
    for (int64_t& end : std::span(offsets).subspan(1)) {
      for (; edge < end; ++edge) {
        if (!rows.empty()) rows[kept] = rows[edge];
        neighbours[kept] = neighbours[edge];
        kept += neighbours[edge] == kNoVertex ? 0 : 1;
      }
      end = kept;
    }
    neighbours.resize(kept);
    if (!rows.empty()) rows.resize(kept);
  }
};

}  // namespace khop
