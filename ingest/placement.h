#pragma once

#include <span>
#include <vector>

#include "ingest/incoming.h"
#include "ingest/input_graph.h"

namespace khop {

// Where the vertices of one type are stored.
struct TypePlacement {
  // The input row of each vertex number, and the reverse.
  Array<InputRow> rows;
  Array<uint32_t> numbers;
  // Chunk c holds the numbers [bounds[c], bounds[c + 1]).
  std::vector<int64_t> bounds;

  std::span<const InputRow> RowsIn(int chunk) const {
    return {rows.data() + bounds[chunk], rows.data() + bounds[chunk + 1]};
  }
};

// Orders the vertices of all types jointly, neighbours close together, and cuts the order into
// chunks of similar size in bytes. The result is by type.
absl::StatusOr<std::vector<TypePlacement>> PlaceVertices(std::span<const InputVertices> types,
                                                         std::span<const IncomingEdges> relations,
                                                         Dtype feature_type,
                                                         const ProgressObserver& observer);

}  // namespace khop
