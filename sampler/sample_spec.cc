#include "sampler/sample_spec.h"

namespace khop {
namespace {

absl::Status CheckColumns(Strategy strategy, const Schema& schema, const Relation& relation) {
  const Table& edges = schema.tables[relation.table];
  const auto refuse = [&](std::string_view why) {
    return Invalid("cannot sample the relation '", relation.name, "' by `",
                   kStrategyNames[std::to_underlying(strategy)], "`: ", why);
  };
  if (!Suits(strategy, schema, relation)) {
    return refuse(strategy == Strategy::kLatest ? "it has no times" : "it has no weights");
  }
  if (strategy == Strategy::kWeight && relation.has_unfit_weights) {
    return refuse("it has a weight that is negative or not finite");
  }
  if (strategy == Strategy::kWeight && !edges.FindColumn(kWeightSumColumn)) {
    return refuse("it was stored before khop 0.5; import the graph again");
  }
  if (strategy == Strategy::kInDegree && !edges.FindColumn(kDegreeSumColumn)) {
    return refuse("it lacks its neighbours' degrees; import it with --neighbour-degrees");
  }
  return strategy == Strategy::kLatest ? CheckTimes(schema, relation) : absl::OkStatus();
}

}  // namespace

absl::Status CheckSpec(const Schema& schema, const SampleSpec& spec) {
  if (spec.relation < 0 || spec.relation >= schema.stored_relations()) {
    return Invalid("the graph has no relation number ", spec.relation);
  }
  if (spec.fanout < kAllNeighbours) {
    return Invalid("the fanout ", spec.fanout, " is neither a count nor -1 for all");
  }
  if (spec.strategy > Strategy::kFromPartner) {
    return Invalid("there is no strategy number ", std::to_underlying(spec.strategy));
  }
  if (spec.with_replacement && spec.strategy > Strategy::kInDegree) {
    return Invalid("only `uniform`, `weight` and `in-degree` draw with replacement");
  }
  if (spec.strategy == Strategy::kFromPartner && spec.fanout == kAllNeighbours) {
    return Invalid("the edges from a partner need a fanout");
  }
  return CheckColumns(spec.strategy, schema, schema.StoredRelation(spec.relation));
}

std::optional<int> TimeColumnOf(const Schema& schema, const Relation& relation) {
  const Table& edges = schema.tables[relation.table];
  return edges.FindColumn(kVisibleFromColumn).or_else([&] {
    return edges.FindColumn(kTimeColumn);
  });
}

absl::Status CheckTimes(const Schema& schema, const Relation& relation) {
  if (!schema.VerticesOf(relation.source_type).FindColumn(kTimeColumn) ||
      schema.tables[relation.table].FindColumn(kVisibleFromColumn)) {
    return absl::OkStatus();
  }
  return Invalid(
      "the relation '", relation.name,
      "' was stored before khop 0.5, without its vertices' times; import the graph again");
}

bool Suits(Strategy strategy, const Schema& schema, const Relation& relation) {
  if (strategy == Strategy::kWeight || strategy == Strategy::kTopK) {
    return schema.tables[relation.table].FindColumn(kWeightColumn).has_value();
  }
  return strategy != Strategy::kLatest || TimeColumnOf(schema, relation) ||
         schema.VerticesOf(relation.source_type).FindColumn(kTimeColumn);
}

}  // namespace khop
