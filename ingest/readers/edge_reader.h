#pragma once

#include "ingest/readers/context.h"
#include "ingest/readers/vertex_ids.h"

namespace khop {

// Lists the vertices that a Matrix Market file declares, where `from` and `to` have none yet.
absl::Status DeclareVertices(const EdgeSource& source, VertexIds* from, VertexIds* to);

// Reads one relation. `from` and `to` may be one object. Between two types, an undirected relation
// becomes a directed one with a reverse.
absl::StatusOr<InputEdges> ReadEdges(const EdgeSource& source, VertexIds& from, VertexIds& to,
                                     const ReadContext& context);

}  // namespace khop
