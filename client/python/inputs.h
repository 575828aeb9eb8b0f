#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "client/edge_seeds.h"
#include "client/python/graph.h"

namespace khop::python {

// Whether seeds grow trees of their own, and at which times.
struct Separation {
  bool disjoint = false;
  bool at_own_times = false;
  // Nanoseconds.
  std::optional<Integers> times;

  bool is_timed() const { return at_own_times || times; }
};

// What a loader or a sample starts from.
struct Inputs {
  std::shared_ptr<const SeedSource> seeds;

  // They may repeat if they are kept apart.
  static Inputs OfIds(const Graph& graph, int type, const Ids& ids, const Separation& separation);
  // Without a split, all of the type.
  static Inputs OfSplit(const Graph& graph, int type, const std::optional<std::string>& split,
                        bool in_id_order, const Separation& separation);
  // Without pairs, the relation's own edges. If those have ids, the ids are their ordinals.
  static Inputs OfEdges(const Graph& graph, int relation,
                        const std::optional<std::pair<Ids, Ids>>& pairs,
                        const NegativeOptions& negatives, bool drop_targets,
                        const Separation& separation);
};

// Without a split, all of the type.
absl::StatusOr<Seeds> MembersOf(Router& router, int type, const std::optional<std::string>& split,
                                bool in_id_order);

}  // namespace khop::python
