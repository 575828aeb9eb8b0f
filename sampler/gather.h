#pragma once

#include <cstddef>
#include <span>

#include "graph/stored_graph.h"

namespace khop {

// Passes for a column of a relation's table, with a `Vertex` in each row. Only `GatherRows` has it.
inline constexpr int kDestinationOfEdge = -1;

struct ColumnRef {
  int table = 0;
  int column = 0;
};

absl::StatusOr<size_t> RowBytes(const Schema& schema, ColumnRef ref);

// Copies a column's value in each of `rows` to `out`, one after another. Ascending rows are the
// quickest.
absl::Status GatherRows(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                        std::byte* out);

// Writes the address of each of those values instead. They have passed their checksums.
absl::Status LocateRows(const StoredGraph& graph, ColumnRef ref, std::span<const Row> rows,
                        const std::byte** out);

}  // namespace khop
