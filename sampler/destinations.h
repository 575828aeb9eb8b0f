#pragma once

#include <span>

#include "graph/stored_graph.h"

namespace khop {

// The relation whose edges are the table's rows, or null.
const Relation* RelationOfTable(const Schema& schema, int table);

// Writes each edge's destination, which is not stored but searched for among the lists' ends.
absl::Status FindDestinations(const StoredGraph& graph, const Relation& relation,
                              std::span<const Row> edges, std::byte* out);

}  // namespace khop
