#include "client/target_filter.h"

#include <algorithm>

#include "proto/limits.h"

namespace khop {
namespace {

// With replacement, a vertex whose edges are all targets would ask for ever.
constexpr int64_t kMaxDrawsPerPick = 64;
constexpr int64_t kMaxExtraEdges = 1 << 16;

bool IsReverse(const Schema& schema, int target, int other) {
  const Relation& forward = schema.relations[target];
  const Relation& back = schema.relations[other];
  return forward.reverse == other ||
         (back.source_type == forward.destination_type &&
          back.destination_type == forward.source_type &&
          schema.tables[back.table].rows() == schema.tables[forward.table].rows());
}

template <typename T>
Buffer<T> Pick(std::span<const T> values, std::span<const size_t> indices) {
  Buffer<T> picked(values.empty() ? 0 : indices.size());
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = values[indices[i]];
  return picked;
}

// Leaves of a larger sample those that `spec` would take, or any of them if it draws at random.
void Trim(const SampleSpec& spec, uint64_t key, std::vector<int64_t>& edges) {
  const size_t size = std::min<size_t>(spec.fanout, edges.size());
  if (spec.strategy == Strategy::kLatest) {
    edges.erase(edges.begin(), edges.end() - static_cast<int64_t>(size));
  } else if (spec.strategy != Strategy::kTopK) {
    RandomStream draws(key);
    for (size_t i = 0; i < size; ++i) std::swap(edges[i], edges[i + draws.Below(edges.size() - i)]);
  }
  edges.resize(size);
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
  KHOP_ASSIGN_OR_RETURN(std::vector<size_t> struck, Strike(router, query, edges));
  if (struck.empty()) return absl::OkStatus();
  const int64_t fanout = query.spec.fanout;
  // The others have no more edges to give.
  std::erase_if(struck,
                [&](size_t i) { return edges.offsets[i + 1] - edges.offsets[i] != fanout; });
  const int64_t most =
      std::min({query.spec.with_replacement ? kMaxDrawsPerPick * fanout : kMaxExtraEdges,
                kMaxExtraEdges, kMaxFanout - fanout});
  for (int64_t extra = 1; !struck.empty() && extra <= most; extra *= 4) {
    KHOP_RETURN_IF_ERROR(Redraw(router, query, extra, struck, edges));
  }
  edges.Compact();
  return absl::OkStatus();
}

absl::Status TargetFilter::Redraw(Router& router, const SampleQuery& query, int64_t extra,
                                  std::vector<size_t>& short_ones, DrawnEdges& edges) const {
  const Buffer<Vertex> vertices = Pick(query.vertices, short_ones);
  const Buffer<int64_t> contexts = Pick(query.each.contexts, short_ones);
  const Buffer<int64_t> times = Pick(query.each.times, short_ones);
  SampleQuery larger{.spec = query.spec, .vertices = vertices, .each = {contexts, times}};
  larger.spec.fanout += extra;
  // The first key is known to draw a target.
  larger.spec.key = Derive(Mix(query.spec.key), extra);
  DrawnEdges more;
  more.Receive(larger);
  KHOP_RETURN_IF_ERROR(router.Sample({&larger, 1}));
  more.Join(larger);
  KHOP_RETURN_IF_ERROR(Strike(router, larger, more).status());

  std::vector<int64_t> kept;
  size_t still_short = 0;
  for (size_t i = 0; i < vertices.size(); ++i) {
    kept.clear();
    for (int64_t edge = more.offsets[i]; edge < more.offsets[i + 1]; ++edge) {
      if (more.neighbours[edge] != kNoVertex) kept.push_back(edge);
    }
    Trim(query.spec, Derive(Mix(larger.spec.key), vertices[i], contexts.empty() ? 0 : contexts[i]),
         kept);
    const int64_t first = edges.offsets[short_ones[i]];
    std::fill_n(&edges.neighbours[first], query.spec.fanout, kNoVertex);
    for (int64_t at = first; const int64_t edge : kept) {
      if (query.spec.with_edge_rows) edges.rows[at] = more.rows[edge];
      edges.neighbours[at++] = more.neighbours[edge];
    }
    const bool has_more = more.offsets[i + 1] - more.offsets[i] == larger.spec.fanout;
    if (kept.size() < query.spec.fanout && has_more) short_ones[still_short++] = short_ones[i];
  }
  short_ones.resize(still_short);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<size_t>> TargetFilter::Strike(Router& router, const SampleQuery& query,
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
  std::vector<size_t> struck;
  if (matches.empty()) return struck;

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
      if (struck.empty() || struck.back() != at) struck.push_back(at);
    }
  }
  return struck;
}

}  // namespace khop
