#include "client/plan.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/portions.h"

namespace khop {
namespace {

// The deepest models that sample have about a hundred layers.
constexpr size_t kMaxHops = 1024;

auto AllRelations(const Schema& schema) {
  return std::views::iota(0, static_cast<int>(schema.relations.size()));
}

auto UsedRelations(const Schema& schema, const Plan& plan) {
  return AllRelations(schema) | std::views::filter([&](int each) { return plan.Uses(each); }) |
         std::views::transform([&](int each) -> const Relation& {
           return schema.StoredRelation(StoredRelationOf(schema, plan, each));
         });
}

absl::Status CheckFanouts(const Schema& schema, const Plan& plan) {
  if (plan.fanouts.size() > kMaxHops) {
    return Invalid("the fanout has ", plan.fanouts.size(), " hops, and the limit is ", kMaxHops);
  }
  for (const auto& [relation, fanouts] : plan.relation_fanouts) {
    KHOP_RETURN_IF_ERROR(schema.Along(relation, Direction::kIncoming).status());
    const std::string& name = schema.relations[relation].name;
    if (fanouts.size() != plan.fanouts.size()) {
      return Invalid("the fanout of '", name, "' has ", fanouts.size(),
                     " hops, and the others have ", plan.fanouts.size());
    }
    if (std::ranges::count(plan.relation_fanouts, relation, &RelationFanouts::relation) > 1) {
      return Invalid("the relation '", name, "' has two fanouts");
    }
  }
  for (const int relation : AllRelations(schema)) {
    if (!plan.Uses(relation)) continue;
    KHOP_RETURN_IF_ERROR(schema.Along(relation, plan.direction).status());
    for (int hop = 0; hop < plan.fanouts.size(); ++hop) {
      const int64_t fanout = plan.FanoutOf(hop, relation);
      if (fanout < kAllNeighbours) return Invalid("the fanout ", fanout, " is not a count");
      KHOP_RETURN_IF_ERROR(
          WithinFanoutLimit(schema, SpecOf(schema, plan, {}, hop, relation)).status());
    }
  }
  return absl::OkStatus();
}

// `SpecOf` falls back to uniform draws, which must not hide a strategy that suits no relation.
absl::Status CheckStrategy(const Schema& schema, const Plan& plan) {
  if (std::to_underlying(plan.strategy) >= kStrategyNames.size()) {
    return Invalid("a plan has no strategy number ", std::to_underlying(plan.strategy));
  }
  absl::Status status;
  for (const int relation : AllRelations(schema)) {
    if (!plan.Uses(relation)) continue;
    status = CheckSpec(schema, {.relation = StoredRelationOf(schema, plan, relation),
                                .strategy = plan.strategy,
                                .with_replacement = plan.with_replacement});
    if (status.ok()) break;
  }
  return status;
}

absl::Status CheckColumns(const Schema& schema, const Plan& plan) {
  for (const ColumnRequest& column : plan.columns) {
    if (column.type < 0 || column.type >= schema.types.size() ||
        !schema.VerticesOf(column.type).FindColumn(column.name)) {
      return absl::NotFoundError(absl::StrCat("the graph's vertices have no '", column.name, "'"));
    }
  }
  for (const std::string& column : plan.edge_columns) {
    const auto has_it = [&](const Relation& relation) {
      return schema.tables[relation.table].FindColumn(column).has_value();
    };
    if (std::ranges::any_of(schema.relations, has_it)) continue;
    const std::string which = schema.relations.size() == 1
                                  ? absl::StrCat("the relation '", schema.relations[0].name, "'")
                                  : "the graph";
    return absl::NotFoundError(absl::StrCat("the edges of ", which, " have no '", column, "'"));
  }
  return absl::OkStatus();
}

}  // namespace

int64_t Plan::FanoutOf(int hop, int relation) const {
  const auto own = std::ranges::find(relation_fanouts, relation, &RelationFanouts::relation);
  return (own == relation_fanouts.end() ? fanouts : own->fanouts)[hop];
}

bool Plan::Uses(int relation) const {
  for (int hop = 0; hop < fanouts.size(); ++hop) {
    if (FanoutOf(hop, relation) != 0) return true;
  }
  return induced;
}

absl::Status Plan::FollowPath(const Schema& schema, int seed_type, std::span<const int> path) {
  if (path.size() != fanouts.size() || !relation_fanouts.empty()) {
    return Invalid("a meta-path of ", path.size(), " relations needs one fanout for each");
  }
  KHOP_RETURN_IF_ERROR(CheckPath(schema, seed_type, path, direction));
  for (const int relation : AllRelations(schema)) {
    std::vector<int64_t>& own = relation_fanouts.emplace_back(relation, fanouts).fanouts;
    for (size_t hop = 0; hop < path.size(); ++hop) {
      if (path[hop] != relation) own[hop] = 0;
    }
  }
  layout = Layout::kPath;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> ParseFanouts(std::string_view text) {
  std::vector<int64_t> fanouts;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    int64_t& fanout = fanouts.emplace_back(kAllNeighbours);
    if (absl::StripAsciiWhitespace(part) == "all") continue;
    if (!absl::SimpleAtoi(part, &fanout) || fanout < 0) {
      return Invalid("'", text, "' is not a count or `all` for each hop, as in 15,10 or all,all");
    }
  }
  return fanouts;
}

std::string FormatFanouts(std::span<const int64_t> fanouts) {
  return absl::StrJoin(fanouts, ",", [](std::string* out, int64_t fanout) {
    absl::StrAppend(out, fanout == kAllNeighbours ? "all" : absl::StrCat(fanout));
  });
}

absl::Status CheckPlan(const Schema& schema, const Plan& plan) {
  KHOP_RETURN_IF_ERROR(CheckFanouts(schema, plan));
  KHOP_RETURN_IF_ERROR(CheckStrategy(schema, plan));
  return CheckColumns(schema, plan);
}

absl::Status CheckTimedPlan(const Schema& schema, const Plan& plan) {
  if (plan.strategy == Strategy::kInDegree) {
    return Invalid("seeds with times cannot be sampled by `in-degree`, which counts later edges");
  }
  for (const Relation& relation : UsedRelations(schema, plan)) {
    KHOP_RETURN_IF_ERROR(CheckTimes(schema, relation));
  }
  const auto has_times = [](const Table& table) {
    return table.FindColumn(kTimeColumn).has_value();
  };
  if (std::ranges::any_of(schema.tables, has_times)) return absl::OkStatus();
  return Invalid(
      "the seeds have times and the graph has none; import it with --time or --node-time");
}

absl::Status CheckPath(const Schema& schema, int seed_type, std::span<const int> path,
                       Direction direction) {
  for (int type = seed_type; const int index : path) {
    KHOP_RETURN_IF_ERROR(schema.Along(index, direction).status());
    const Relation& relation = schema.relations[index];
    if (relation.NearType(direction) != type) {
      return Invalid("the meta-path comes to '", relation.name, "' at the type '",
                     schema.types[type].name, "', which has no ",
                     direction == Direction::kIncoming ? "incoming" : "outgoing",
                     " edges of it: they run from '", schema.types[relation.source_type].name,
                     "' to '", schema.types[relation.destination_type].name, "'");
    }
    type = relation.FarType(direction);
  }
  return absl::OkStatus();
}

int StoredRelationOf(const Schema& schema, const Plan& plan, int relation) {
  if (plan.direction == Direction::kIncoming) return relation;
  return schema.relations[relation].reverse.value_or(relation);
}

SampleSpec SpecOf(const Schema& schema, const Plan& plan, StepId id, int hop, int relation) {
  const int stored = StoredRelationOf(schema, plan, relation);
  const int64_t fanout = plan.FanoutOf(hop, relation);
  const bool is_suited = fanout != 0 && Suits(plan.strategy, schema, schema.StoredRelation(stored));
  // LABOR's relations share a neighbour's score too.
  const int keyed_by =
      plan.strategy == Strategy::kLabor ? schema.StoredRelation(stored).source_type : relation;
  return {.relation = stored,
          .fanout = fanout,
          .key = SampleKey(id, hop, keyed_by),
          .with_edge_rows = plan.with_edge_rows || !plan.edge_columns.empty(),
          .strategy = is_suited ? plan.strategy : Strategy::kUniform,
          .with_replacement = plan.with_replacement};
}

}  // namespace khop
