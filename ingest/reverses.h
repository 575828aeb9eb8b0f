#pragma once

#include <optional>
#include <vector>

#include "ingest/input_graph.h"

namespace khop {

// The relations that are stored, numbered as by `Schema::StoredRelation`.
struct RelationPlan {
  struct Entry {
    InputEdges edges;
    std::optional<int> reverse;
    // The relation that the user listed: this one, or its reverse.
    int listed = 0;
  };

  std::vector<Entry> entries;
  // The others, which follow them, only hold outgoing edges.
  size_t visible = 0;
};

// Adds the reverses that the relations ask for.
absl::StatusOr<RelationPlan> PlanRelations(std::vector<InputEdges> relations);

}  // namespace khop
