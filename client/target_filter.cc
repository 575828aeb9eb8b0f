#include "client/target_filter.h"

namespace khop {
namespace {

bool IsReverse(const Schema& schema, int target, int other) {
  const Relation& forward = schema.relations[target];
  const Relation& back = schema.relations[other];
  // Within one type, two relations of equal size may have nothing to do with each other.
  const bool is_named_so = back.name.contains(forward.name) || forward.name.contains(back.name);
  return forward.reverse == other ||
         (back.source_type == forward.destination_type &&
          back.destination_type == forward.source_type &&
          schema.tables[back.table].rows() == schema.tables[forward.table].rows() &&
          (forward.source_type != forward.destination_type || is_named_so));
}

}  // namespace

void TargetFilter::Reset(const Schema& schema, const Links& links) {
  roles_.assign(schema.stored_relations(), {});
  if (!links.relation || !links.drops_targets) return;
  const Relation& target = schema.relations[*links.relation];
  const bool has_one_type = target.source_type == target.destination_type;
  for (int relation = 0; relation < schema.relations.size(); ++relation) {
    const bool is_target = relation == *links.relation;
    if (!is_target && !IsReverse(schema, *links.relation, relation)) continue;
    const Role role{is_target || has_one_type, !is_target || has_one_type};
    roles_[relation] = role;
    if (const std::optional<int> outgoing = schema.relations[relation].reverse) {
      roles_[*outgoing] = {role.holds_reverses, role.holds_targets};
    }
  }
  // Erasing keeps the tables' memory.
  ends_.erase(ends_.begin(), ends_.end());
  pairs_.erase(pairs_.begin(), pairs_.end());
  timed_pairs_.erase(timed_pairs_.begin(), timed_pairs_.end());
  const Targets& targets = links.targets;
  for (size_t i = 0; i < targets.sources.size(); ++i) {
    const Pair pair{targets.sources[i], targets.destinations[i]};
    ends_.insert({pair.first, pair.second});
    pairs_.insert(pair);
    if (!targets.times.empty()) timed_pairs_.emplace(pair, targets.times[i]);
  }
}

bool TargetFilter::GoesByTime(const Schema& schema, int relation) const {
  return Concerns(relation) && !timed_pairs_.empty() &&
         schema.tables[schema.StoredRelation(relation).table].FindColumn(kTimeColumn);
}

absl::Status TargetFilter::Apply(Router& router, const SampleQuery& query,
                                 DrawnEdges& edges) const {
  const int relation = query.spec.relation;
  const std::span<const Vertex> vertices = query.vertices;
  const Role role = roles_[relation];
  // Each is an edge and the index of its vertex.
  std::vector<std::pair<int64_t, size_t>> matches;
  const auto is_target = [&](Vertex from, Vertex to) { return pairs_.contains(Pair{from, to}); };
  for (size_t i = 0; i < vertices.size(); ++i) {
    if (!ends_.contains(vertices[i])) continue;
    for (int64_t edge = edges.offsets[i]; edge < edges.offsets[i + 1]; ++edge) {
      if (AnyWay(role, edges.neighbours[edge], vertices[i], is_target)) {
        matches.emplace_back(edge, i);
      }
    }
  }
  if (matches.empty()) return absl::OkStatus();

  Buffer<int64_t> times;
  if (GoesByTime(router.schema(), relation)) {
    Buffer<Row> rows;
    for (const auto& [edge, at] : matches) rows.push_back(edges.rows[edge]);
    const int table = router.schema().StoredRelation(relation).table;
    KHOP_ASSIGN_OR_RETURN(times, router.Read<int64_t>(table, kTimeColumn, rows));
  }
  for (size_t i = 0; i < matches.size(); ++i) {
    const auto is_then = [&](Vertex from, Vertex to) {
      return timed_pairs_.contains(std::pair(Pair{from, to}, times[i]));
    };
    const auto [edge, at] = matches[i];
    Vertex& neighbour = edges.neighbours[edge];
    if (times.empty() ||
        (times[i] == query.each.times[at] && AnyWay(role, neighbour, vertices[at], is_then))) {
      neighbour = kNoVertex;
    }
  }
  edges.Compact();
  return absl::OkStatus();
}

}  // namespace khop
