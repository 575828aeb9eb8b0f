#include "client/batch_builder.h"

#include <algorithm>

#include "client/batch_columns.h"
#include "client/frontier.h"
#include "client/numbering.h"
#include "client/target_filter.h"
#include "sampler/member_set.h"

namespace khop {

class BatchBuilder::Hops {
 public:
  Hops(Router& router, const Plan& plan)
      : router_(router),
        schema_(router.schema()),
        plan_(plan),
        frontiers_(schema_.types.size()),
        marks_(schema_.types.size()),
        queries_(schema_.relations.size()),
        drawn_(schema_.relations.size()) {}

  absl::Status Grow(Batch& batch) {
    for (VertexSet& type : batch.types) type.ends.assign(1, std::ssize(type.vertices));
    batch.hops.resize(plan_.fanouts.size());
    targets_.Reset(schema_, batch.links);
    KHOP_RETURN_IF_ERROR(numbering_.Begin(schema_, batch));
    for (int hop = 0; hop < batch.hops.size(); ++hop) {
      for (int type = 0; type < batch.types.size(); ++type) ChooseFrontier(hop, type, batch);
      KHOP_RETURN_IF_ERROR(SampleHop(hop, batch));
      for (int type = 0; type < batch.types.size(); ++type) {
        KHOP_RETURN_IF_ERROR(RelabelHop(hop, type, batch));
      }
    }
    if (plan_.induced) {
      batch.hops.resize(1);
      batch.hops[0].resize(queries_.size());
      for (int relation = 0; relation < queries_.size(); ++relation) {
        KHOP_RETURN_IF_ERROR(Induce(relation, batch));
      }
    }
    return GatherColumns(router_, plan_, batch);
  }

 private:
  int NearType(int relation) const { return schema_.relations[relation].NearType(plan_.direction); }
  int FarType(int relation) const { return schema_.relations[relation].FarType(plan_.direction); }
  bool gives_rows() const { return plan_.with_edge_rows || !plan_.edge_columns.empty(); }

  void ChooseFrontier(int hop, int type, const Batch& batch) {
    const std::vector<int64_t>& ends = batch.types[type].ends;
    if (hop == 0 || plan_.layout != Layout::kPath) {
      const int64_t first = hop > 0 && plan_.layout == Layout::kSubgraph ? ends[hop - 1] : 0;
      frontiers_[type].TakeRun(batch, type, first, ends[hop]);
      return;
    }
    Buffer<uint8_t>& marks = marks_[type];
    marks.assign(ends[hop], 0);
    for (int relation = 0; relation < queries_.size(); ++relation) {
      if (FarType(relation) != type) continue;
      for (const Position source : batch.hops[hop - 1][relation].sources) marks[Number(source)] = 1;
    }
    frontiers_[type].TakeMarked(batch, type, marks);
  }

  SampleQuery& Ask(int relation, const SampleSpec& spec) {
    const Frontier& frontier = frontiers_[NearType(relation)];
    SampleQuery& query = queries_[relation];
    query.spec = spec;
    query.spec.with_edge_rows |= targets_.GoesByTime(schema_, spec.relation);
    query.vertices = spec.fanout == 0 ? std::span<const Vertex>() : frontier.vertices();
    query.each = frontier.each();
    drawn_[relation].Receive(query);
    return query;
  }

  // Takes the neighbours out of the router, if `Sift` is to change them or to sample again.
  void Hold(int relation, const Batch& batch) {
    if (!batch.trees.grows_apart && !batch.links.relation) return;
    drawn_[relation].Join(queries_[relation]);
    queries_[relation].pieces.assign(1, drawn_[relation].neighbours);
  }

  // Leaves in the query's pieces the keys of the neighbours that stay.
  absl::Status Sift(int relation) {
    SampleQuery& query = queries_[relation];
    DrawnEdges& edges = drawn_[relation];
    const Frontier& frontier = frontiers_[NearType(relation)];
    if (query.vertices.empty()) {
      edges.offsets.assign(frontier.vertices().size() + 1, 0);
      return absl::OkStatus();
    }
    if (targets_.Concerns(query.spec.relation)) {
      KHOP_RETURN_IF_ERROR(targets_.Apply(router_, query, edges));
      query.pieces.assign(1, edges.neighbours);
    }
    return numbering_.AddTrees(FarType(relation), frontier.trees(), edges);
  }

  absl::Status SampleHop(int hop, Batch& batch) {
    for (int relation = 0; relation < queries_.size(); ++relation) {
      Ask(relation, SpecOf(schema_, plan_, batch.id, hop, relation));
    }
    KHOP_RETURN_IF_ERROR(router_.Sample(queries_));
    batch.hops[hop].resize(queries_.size());
    for (int relation = 0; relation < queries_.size(); ++relation) Hold(relation, batch);
    for (int relation = 0; relation < queries_.size(); ++relation) {
      KHOP_RETURN_IF_ERROR(Sift(relation));
      const Frontier& frontier = frontiers_[NearType(relation)];
      EdgeSet& edges = batch.hops[hop][relation];
      edges.first_destination = frontier.first();
      frontier.Spread(drawn_[relation].offsets, edges.offsets);
      if (gives_rows()) edges.rows.swap(drawn_[relation].rows);
    }
    return absl::OkStatus();
  }

  absl::Status RelabelHop(int hop, int type, Batch& batch) {
    pieces_.clear();
    for (int relation = 0; relation < queries_.size(); ++relation) {
      if (FarType(relation) != type) continue;
      EdgeSet& edges = batch.hops[hop][relation];
      edges.sources.clear();
      Position* positions = edges.sources.extend(edges.offsets.back());
      for (const std::span<const Vertex> piece : queries_[relation].pieces) {
        pieces_.push_back({piece, positions});
        positions += piece.size();
      }
    }
    KHOP_RETURN_IF_ERROR(numbering_.Relabel(type, pieces_, batch));
    batch.types[type].ends.push_back(std::ssize(batch.types[type].vertices));
    return absl::OkStatus();
  }

  // Takes all edges of some vertices at a time, since they can be a hundred times those that stay.
  absl::Status Induce(int relation, Batch& batch) {
    const size_t at_once = router_.client().has_remote_shards() ? 16384 : 128;
    const int near = NearType(relation);
    const int far = FarType(relation);
    const size_t count = batch.types[near].vertices.size();
    members_.Reset(numbering_.KeyCount(far), numbering_.KeysOf(batch, far));
    EdgeSet& edges = batch.hops[0][relation];
    edges.first_destination = {};
    edges.offsets.assign(1, 0);
    edges.rows.clear();
    kept_.clear();
    for (size_t first = 0; first < count; first += at_once) {
      frontiers_[near].TakeRun(batch, near, first, std::min(first + at_once, count));
      SampleQuery& query = Ask(relation, {.relation = StoredRelationOf(schema_, plan_, relation),
                                          .with_edge_rows = gives_rows()});
      KHOP_RETURN_IF_ERROR(router_.Sample({&query, 1}));
      Hold(relation, batch);
      KHOP_RETURN_IF_ERROR(Sift(relation));
      KHOP_RETURN_IF_ERROR(KeepMembers(relation, edges));
    }
    edges.sources.resize(kept_.size());
    const Relabeller::Piece piece{kept_, edges.sources.data()};
    return numbering_.Relabel(far, {&piece, 1}, batch);
  }

  absl::Status KeepMembers(int relation, EdgeSet& edges) {
    const DrawnEdges& drawn = drawn_[relation];
    const size_t before = kept_.size();
    if (!std::in_range<uint32_t>(drawn.offsets.back())) {
      return absl::ResourceExhaustedError("the vertices of the subgraph have more than 2^32 edges");
    }
    places_.resize(drawn.offsets.back());
    size_t count = 0;
    for (uint32_t first = 0; const std::span<const Vertex> piece : queries_[relation].pieces) {
      const size_t found = members_.Sift(piece, kept_.extend(piece.size()), places_.data() + count);
      for (uint32_t& place : std::span(places_.data() + count, found)) place += first;
      first += piece.size();
      count += found;
      kept_.resize(before + count);
    }
    const std::span<const uint32_t> places(places_.data(), count);
    for (auto next = places.begin(); const int64_t end : std::span(drawn.offsets).subspan(1)) {
      next = std::find_if(next, places.end(), [=](int64_t place) { return place >= end; });
      edges.offsets.push_back(static_cast<int64_t>(before) + (next - places.begin()));
    }
    if (!gives_rows()) return absl::OkStatus();
    for (const uint32_t place : places) edges.rows.push_back(drawn.rows[place]);
    return absl::OkStatus();
  }

  Router& router_;
  const Schema& schema_;
  const Plan& plan_;
  Numbering numbering_;
  TargetFilter targets_;
  // By type.
  std::vector<Frontier> frontiers_;
  std::vector<Buffer<uint8_t>> marks_;
  // By relation.
  std::vector<SampleQuery> queries_;
  std::vector<DrawnEdges> drawn_;
  std::vector<Relabeller::Piece> pieces_;
  // Of an induced subgraph.
  MemberSet members_;
  Buffer<Vertex> kept_;
  Buffer<uint32_t> places_;
};

BatchBuilder::BatchBuilder(Router& router, const Plan& plan)
    : hops_(std::make_unique<Hops>(router, plan)) {}

BatchBuilder::~BatchBuilder() = default;

absl::Status BatchBuilder::Grow(Batch& batch) { return hops_->Grow(batch); }

absl::Status CheckPlan(const Schema& schema, const Plan& plan, const SeedSource& seeds) {
  KHOP_RETURN_IF_ERROR(CheckPlan(schema, plan));
  return seeds.has_times() ? CheckTimedPlan(schema, plan) : absl::OkStatus();
}

absl::StatusOr<Batch> SampleOnce(Router& router, const SeedSource& seeds, const Plan& plan,
                                 uint64_t seed) {
  KHOP_RETURN_IF_ERROR(CheckPlan(router.schema(), plan, seeds));
  Batch batch{.id = {.seed = seed}};
  KHOP_RETURN_IF_ERROR(
      seeds.Plant({.global_batch_size = seeds.size(), .shuffle = false}, router, batch));
  KHOP_RETURN_IF_ERROR(BatchBuilder(router, plan).Grow(batch));
  return batch;
}

}  // namespace khop
