#pragma once

#include "ingest/blueprint.h"
#include "ingest/placement.h"

// The tables of docs/format.md, from the input and its placement, which must outlive the blueprint.
namespace khop {

void AddVertexType(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement,
                   Dtype feature_type);

// Call after the types. With `wide`, it stores edges in 64 bits even where 32 would do.
void AddRelation(Blueprint& blueprint, const IncomingEdges& edges,
                 std::span<const TypePlacement> placements, Dtype feature_type, bool wide);

}  // namespace khop
