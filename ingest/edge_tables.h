#pragma once

#include "ingest/blueprint.h"
#include "ingest/placement.h"

namespace khop {

// What a relation's table is made from. All of it must outlive the blueprint.
struct RelationParts {
  const IncomingEdges& edges;
  // The relation that the user listed: `edges`, or the one that they are the reverse of.
  const IncomingEdges& listed;
  // Empty if the sources' type has none.
  std::span<const int64_t> source_times;
  const TypePlacement& from;
  const TypePlacement& to;
};

// Adds a relation's table and columns of docs/format.md, and leaves listing it to the caller. Call
// after the types. With `wide`, it stores edges in 64 bits even where 32 would do.
Relation AddEdgeTable(Blueprint& blueprint, const RelationParts& parts, Dtype feature_type,
                      bool wide);

}  // namespace khop
