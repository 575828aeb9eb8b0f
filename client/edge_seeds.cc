#include "client/edge_seeds.h"

#include "client/value_checks.h"
#include "sampler/relabeller.h"

namespace khop {
namespace {

// A rank's sources, destinations or negatives, and where their positions go.
struct Ends {
  int type;
  std::span<const Vertex> vertices;
  Buffer<Position>& positions;
  // So many belong to each pair, whose ends and negatives are numbered from 0.
  int64_t per_pair;
  int64_t first_number;
};

absl::Status PlantTogether(const Schema& schema, std::span<const Ends> all, Batch& batch) {
  thread_local Relabeller relabeller;
  for (int type = 0; type < batch.types.size(); ++type) {
    std::vector<Relabeller::Piece> pieces;
    for (const Ends& ends : all) {
      if (ends.type == type) pieces.push_back({ends.vertices, ends.positions.data()});
    }
    KHOP_RETURN_IF_ERROR(
        relabeller.Relabel(schema.VerticesOf(type).rows(), pieces, batch.types[type].vertices));
  }
  return absl::OkStatus();
}

void PlantApart(std::span<const Ends> all, Slice share, std::span<const int64_t> times,
                Batch& batch) {
  batch.trees.grows_apart = true;
  for (const Ends& ends : all) {
    VertexSet& set = batch.types[ends.type];
    for (size_t i = 0; i < ends.vertices.size(); ++i) {
      const size_t pair = i / ends.per_pair;
      const int64_t number = ends.first_number + static_cast<int64_t>(i % ends.per_pair);
      ends.positions[i] = static_cast<Position>(set.vertices.size());
      set.vertices.push_back(ends.vertices[i]);
      set.trees.push_back(batch.trees.contexts.size());
      batch.trees.contexts.push_back(number * batch.global_size + share.begin +
                                     static_cast<int64_t>(pair));
      if (!times.empty()) batch.trees.times.push_back(times[pair]);
    }
  }
}

}  // namespace

absl::StatusOr<EdgeSeeds> EdgeSeeds::OfRelation(const Schema& schema, int relation,
                                                LinkOptions options) {
  KHOP_RETURN_IF_ERROR(CheckNegatives(schema, relation, options.negatives));
  const Table& edges = schema.tables[schema.relations[relation].table];
  if (!options.times.empty()) {
    return Invalid("a relation's own edges have their own times; list the pairs to give others");
  }
  if (options.at_own_times && !edges.FindColumn(kTimeColumn)) {
    return Invalid("the edges of '", schema.relations[relation].name,
                   "' have no times; list the pairs with a time for each");
  }
  return EdgeSeeds(relation, edges.rows(), std::move(options));
}

absl::StatusOr<EdgeSeeds> EdgeSeeds::OfPairs(const Schema& schema, int relation,
                                             std::vector<Vertex> sources,
                                             std::vector<Vertex> destinations,
                                             LinkOptions options) {
  KHOP_RETURN_IF_ERROR(CheckNegatives(schema, relation, options.negatives));
  if (sources.size() != destinations.size()) {
    return Invalid(sources.size(), " sources and ", destinations.size(),
                   " destinations make no pairs");
  }
  if (options.at_own_times) return Invalid("listed pairs have no times of their own; give them");
  if (!options.times.empty() && options.times.size() != sources.size()) {
    return Invalid("there are ", options.times.size(), " times for ", sources.size(), " pairs");
  }
  const Relation& stored = schema.relations[relation];
  if (!CheckVertices(schema, stored.source_type, sources).ok() ||
      !CheckVertices(schema, stored.destination_type, destinations).ok()) {
    return Invalid("a pair has a vertex that the graph lacks");
  }
  EdgeSeeds seeds(relation, std::ssize(sources), std::move(options));
  seeds.sources_ = std::move(sources);
  seeds.destinations_ = std::move(destinations);
  return seeds;
}

absl::Status EdgeSeeds::ReadTargets(Router& router, std::span<const int64_t> ordinals,
                                    Targets& out) const {
  if (!sources_.empty()) {
    for (const int64_t ordinal : ordinals) {
      out.sources.push_back(sources_[ordinal]);
      out.destinations.push_back(destinations_[ordinal]);
      if (has_times()) out.times.push_back(options_.times[ordinal]);
    }
    return absl::OkStatus();
  }
  const std::span<const Row> rows = ValuesOf<Row>(std::as_bytes(ordinals));
  KHOP_ASSIGN_OR_RETURN(out.sources, router.ReadSources(relation_, rows));
  KHOP_ASSIGN_OR_RETURN(out.destinations, router.ReadDestinations(relation_, rows));
  if (has_times()) {
    const int table = router.schema().relations[relation_].table;
    KHOP_ASSIGN_OR_RETURN(out.times, router.Read<int64_t>(table, kTimeColumn, rows));
  }
  return absl::OkStatus();
}

absl::Status EdgeSeeds::Plant(const Schedule& schedule, Router& router, Batch& batch) const {
  // A relation's rows ascend by destination.
  const auto row_of = [this](int64_t ordinal) {
    return destinations_.empty() ? Row{ordinal} : destinations_[ordinal];
  };
  const Slice share = Deal(schedule, router.schema(), row_of, batch);
  Links& links = batch.links;
  links.relation = relation_;
  links.drops_targets = options_.drop_targets;
  KHOP_RETURN_IF_ERROR(ReadTargets(router, batch.seed_ordinals, links.targets));
  KeepSlice(share, batch.seed_ordinals);

  const auto own = [&](const auto& all) {
    return all.empty() ? std::span(all)
                       : std::span(all).subspan(share.begin, share.end - share.begin);
  };
  const NegativeQuery pairs{.relation = relation_,
                            .key = NegativesKey(batch.id),
                            .first_position = share.begin,
                            .sources = own(links.targets.sources),
                            .targets = own(links.targets.destinations),
                            .times = own(links.targets.times)};
  KHOP_ASSIGN_OR_RETURN(const auto negatives, DrawNegatives(router, options_.negatives, pairs));
  const Relation& relation = router.schema().relations[relation_];
  const std::array all = {
      Ends{relation.source_type, pairs.sources, links.sources, 1, 0},
      Ends{relation.destination_type, pairs.targets, links.destinations, 1, 1},
      Ends{relation.destination_type, negatives, links.negatives, options_.negatives.count, 2}};
  for (const Ends& ends : all) ends.positions.resize(ends.vertices.size());
  if (!options_.apart && !has_times()) return PlantTogether(router.schema(), all, batch);
  PlantApart(all, share, pairs.times, batch);
  return absl::OkStatus();
}

}  // namespace khop
