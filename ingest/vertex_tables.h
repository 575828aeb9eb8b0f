#pragma once

#include "ingest/blueprint.h"
#include "ingest/placement.h"

namespace khop {

// Adds a type's tables of docs/format.md. The type and its placement must outlive the blueprint.
void AddVertexType(Blueprint& blueprint, const InputVertices& type, const TypePlacement& placement,
                   Dtype feature_type);

}  // namespace khop
