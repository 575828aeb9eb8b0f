#pragma once

#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/batch.h"
#include "client/drawn_edges.h"

namespace khop {

// Removes a link batch's targets and their reverses from sampled edges, so that a model cannot read
// its answers off them. Not for sharing between threads.
//
// With times, a tree loses only the targets of its own time. Earlier ones are its past, and hiding
// them would tell a model which vertices are in the batch's other pairs.
//
// A reverse is the relation that import recorded as such, or any other that joins the same types
// the other way round with as many edges, like PyG's `rev_NAME`.
class TargetFilter {
 public:
  void Reset(const Schema& schema, const Links& links);

  // For one of the stored relations.
  bool Concerns(int relation) const { return roles_[relation].any(); }
  // Whether `Apply` needs that relation's edge rows.
  bool GoesByTime(const Schema& schema, int relation) const;
  // `edges` are the answer to `query`. A vertex that loses some draws again, or the gap would tell
  // positives from negatives. That ends the life of the router's earlier pieces.
  absl::Status Apply(Router& router, const SampleQuery& query, DrawnEdges& edges) const;

 private:
  struct Role {
    bool holds_targets = false;
    bool holds_reverses = false;

    bool any() const { return holds_targets || holds_reverses; }
  };
  using Pair = std::pair<Vertex, Vertex>;

  // Calls `visit(source, destination)` for each way in which the edge could be a target.
  template <typename Visit>
  static bool AnyWay(Role role, Vertex neighbour, Vertex vertex, Visit visit) {
    return (role.holds_targets && visit(neighbour, vertex)) ||
           (role.holds_reverses && visit(vertex, neighbour));
  }

  // Sets the targets' neighbours to `kNoVertex`. Returns the indices of the vertices that had any.
  absl::StatusOr<std::vector<size_t>> Strike(Router& router, const SampleQuery& query,
                                             DrawnEdges& edges) const;
  // Replaces the edges of `short_ones` from a sample with `extra` more. Leaves those still short.
  absl::Status Redraw(Router& router, const SampleQuery& query, int64_t extra,
                      std::vector<size_t>& short_ones, DrawnEdges& edges) const;

  std::vector<Role> roles_;
  // Of either type, to pass over most vertices quickly.
  absl::flat_hash_set<Vertex> ends_;
  absl::flat_hash_set<Pair> pairs_;
  absl::flat_hash_set<std::pair<Pair, int64_t>> timed_pairs_;
};

}  // namespace khop
