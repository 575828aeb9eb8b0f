#include <algorithm>
#include <map>

#include "absl/strings/str_split.h"
#include "cli/flags.h"
#include "cli/sample_text.h"
#include "cli/seed_flags.h"
#include "client/batch_builder.h"
#include "client/edge_seeds.h"
#include "client/seeds.h"
#include "client/times.h"
#include "client/user_ids.h"

namespace khop {
namespace {

using Names = std::vector<std::string>;

struct SampleFlags {
  Source source;
  Names seeds;
  std::string type;
  Names times;
  bool disjoint = false;
  Plan plan;
  // By the relation's name, and under "" for all others.
  std::map<std::string, std::vector<int64_t>> fanouts;
  Names metapath;
  Names targets;
  std::string relation;
  NegativeOptions negatives;
  bool keep_targets = false;
  uint64_t seed = 0;
  bool json = false;
};

absl::StatusOr<Names> SplitNames(const std::string& text) {
  return Names(absl::StrSplit(text, ',', absl::SkipEmpty()));
}

absl::StatusOr<Names> ParseEdgeColumns(const std::string& text) {
  constexpr std::array kKnown = {kWeightColumn, kTimeColumn, kIdColumn, kFeaturesColumn};
  Names names = absl::StrSplit(text, ',');
  for (const std::string& name : names) {
    if (!std::ranges::contains(kKnown, name)) {
      return Invalid("'", name, "' is not weight, time, id or features");
    }
    if (std::ranges::count(names, name) > 1) return Invalid("'", name, "' is listed twice");
  }
  return names;
}

absl::Status ReadFanouts(const Names& texts, SampleFlags& flags) {
  for (const std::string& text : texts) {
    const size_t equals = text.rfind('=');
    const std::string name = equals == std::string::npos ? "" : text.substr(0, equals);
    KHOP_ASSIGN_OR_RETURN(const auto fanouts, ParseFanouts(text.substr(equals + 1)));
    if (!flags.fanouts.emplace(name, fanouts).second) {
      return Invalid("it is given twice", name.empty() ? "" : " for ", name);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int> SeedTypeOf(const Schema& schema, const SampleFlags& flags) {
  if (!flags.type.empty()) return FindType(schema, flags.type);
  if (flags.metapath.empty()) return 0;
  KHOP_ASSIGN_OR_RETURN(const int first, schema.FindRelation(flags.metapath.front()));
  return schema.relations[first].NearType(flags.plan.direction);
}

absl::StatusOr<Plan> PlanOf(const Schema& schema, const SampleFlags& flags, int seed_type) {
  Plan plan = flags.plan;
  for (const auto& [name, fanouts] : flags.fanouts) {
    if (name.empty()) {
      plan.fanouts = fanouts;
      continue;
    }
    if (plan.fanouts.empty()) plan.fanouts.assign(fanouts.size(), 0);
    KHOP_ASSIGN_OR_RETURN(const int relation, schema.FindRelation(name));
    plan.relation_fanouts.emplace_back(relation, fanouts);
  }
  std::vector<int> path;
  for (const std::string& name : flags.metapath) {
    KHOP_ASSIGN_OR_RETURN(path.emplace_back(), schema.FindRelation(name));
  }
  if (!path.empty()) KHOP_RETURN_IF_ERROR(plan.FollowPath(schema, seed_type, path));
  return plan;
}

absl::StatusOr<Seeds> VertexSeedsOf(Router& router, const SampleFlags& flags, int type) {
  if (flags.times.empty() && !flags.disjoint) return Seeds::OfIds(router, type, flags.seeds);
  KHOP_ASSIGN_OR_RETURN(std::vector<Vertex> vertices, FindIds(router, type, flags.seeds));
  Seeds seeds = Seeds::OfVertices(type, std::move(vertices)).Apart();
  if (flags.times.empty()) return seeds;
  KHOP_ASSIGN_OR_RETURN(auto times, ParseUserTimes(router.schema(), flags.times, seeds.size()));
  return std::move(seeds).At(std::move(times));
}

absl::StatusOr<EdgeSeeds> EdgeSeedsOf(Router& router, const SampleFlags& flags) {
  const Schema& schema = router.schema();
  if (flags.relation.empty() && schema.relations.size() != 1) {
    return Invalid("the graph has ", schema.relations.size(),
                   " relations; name that of the targets with --relation");
  }
  KHOP_ASSIGN_OR_RETURN(const int relation,
                        flags.relation.empty() ? 0 : schema.FindRelation(flags.relation));
  const Relation& stored = schema.relations[relation];
  KHOP_ASSIGN_OR_RETURN(auto sources, FindIds(router, stored.source_type, flags.seeds));
  KHOP_ASSIGN_OR_RETURN(auto targets, FindIds(router, stored.destination_type, flags.targets));
  KHOP_ASSIGN_OR_RETURN(auto times, ParseUserTimes(schema, flags.times, sources.size()));
  return EdgeSeeds::OfPairs(schema, relation, std::move(sources), std::move(targets),
                            {.negatives = flags.negatives,
                             .drop_targets = !flags.keep_targets,
                             .apart = flags.disjoint,
                             .times = std::move(times)});
}

absl::StatusOr<Batch> SampleBatch(Router& router, const SampleFlags& flags, int seed_type,
                                  const Plan& plan) {
  const auto sample = [&](const SeedSource& seeds) {
    return SampleOnce(router, seeds, plan, flags.seed);
  };
  if (flags.targets.empty()) {
    KHOP_ASSIGN_OR_RETURN(const Seeds seeds, VertexSeedsOf(router, flags, seed_type));
    return sample(seeds);
  }
  KHOP_ASSIGN_OR_RETURN(const EdgeSeeds seeds, EdgeSeedsOf(router, flags));
  return sample(seeds);
}

absl::Status Sample(const SampleFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  const Schema& schema = client->schema();
  KHOP_ASSIGN_OR_RETURN(const int seed_type, SeedTypeOf(schema, flags));
  KHOP_ASSIGN_OR_RETURN(const Plan plan, PlanOf(schema, flags, seed_type));
  const ArrayOptions options{.plan = plan, .attributes = false, .negatives = flags.negatives.count};
  KHOP_ASSIGN_OR_RETURN(const ArrayMaker maker, ArrayMaker::Create(schema, options));
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Batch batch, SampleBatch(router, flags, seed_type, maker.plan()));
  maker.Attach(batch);
  KHOP_ASSIGN_OR_RETURN(const SampleText text, SampleText::Of(router, plan, batch));
  flags.json ? PrintJson(text.ToJson()) : Print(text.ToTable());
  return absl::OkStatus();
}

void AddSeedFlags(CLI::App& command, SampleFlags& flags) {
  AddSeedIds(command, flags.seeds);
  command
      .add_option("--type", flags.type,
                  "The seeds' vertex type; by default the first, or where the meta-path starts")
      ->type_name("NAME");
  AddTimes(command, flags.times);
  command.add_flag("--disjoint", flags.disjoint, "Give each seed a tree of its own, as times do");
}

void AddPlanFlags(CLI::App& command, SampleFlags& flags) {
  command
      .add_option(
          "--fanout",
          [&flags](const Names& texts) {
            RejectUnlessOk(Within(ReadFanouts(texts, flags), "--fanout"));
            return true;
          },
          "Neighbours per vertex at each hop, from the seeds outwards; `all` takes all. Repeat it "
          "with names for relations that differ; one without any fanout is not sampled")
      ->type_name("[RELATION=]K,...")
      ->take_all();
  AddLayout(command, flags.plan.layout);
  AddParsed(command, "--metapath", flags.metapath, SplitNames, "The one relation of each hop")
      ->type_name("RELATION,...")
      ->excludes("--layout");
  AddStrategy(command, flags.plan.strategy);
  AddReplace(command, flags.plan.with_replacement);
  AddDirection(command, flags.plan.direction);
  command.add_flag(
      "--induced", flags.plan.induced,
      "Print all edges among the vertices reached, or without a fanout among the seeds");
  AddParsed(command, "--edge-columns", flags.plan.edge_columns, ParseEdgeColumns,
            "What to print of each edge: weight, time, id or features")
      ->type_name("NAME,...");
}

void AddLinkFlags(CLI::App& command, SampleFlags& flags) {
  CLI::Option* const targets = AddParsed(command, "--targets", flags.targets, SplitNames,
                                         "A destination for each seed, to start from these pairs")
                                   ->type_name("ID,...")
                                   ->excludes("--type");
  command.add_option("--relation", flags.relation, "That of the pairs, if there are several")
      ->type_name("NAME")
      ->needs(targets);
  command.add_flag("--keep-targets", flags.keep_targets, "Let the pairs' own edges be sampled")
      ->needs(targets);
  CLI::Option* const negatives =
      command.add_option("--negatives", flags.negatives.count, "Other destinations for each pair")
          ->transform(Between(0, kMaxCount))
          ->needs(targets);
  AddChoice(command, "--negatives-by", flags.negatives.by, kNegativeOddsNames,
            "What a vertex's chance is in proportion to")
      ->needs(negatives);
  command.add_flag("--strict", flags.negatives.strict, "Draw no negative that is an edge")
      ->needs(negatives);
}

}  // namespace

Action DefineSample(CLI::App& command) {
  const auto flags = std::make_shared<SampleFlags>();
  AddSource(command, flags->source);
  AddSeedFlags(command, *flags);
  AddPlanFlags(command, *flags);
  AddLinkFlags(command, *flags);
  AddSeed(command, flags->seed);
  AddJsonFlag(command, flags->json);
  // In place of that of `AddSeedIds`.
  command.final_callback([flags] {
    if (flags->fanouts.empty() && !flags->plan.induced) {
      RejectUnlessOk(Invalid("--fanout is required"));
    }
    if (flags->seeds.empty()) RejectUnlessOk(Invalid("--seeds is required"));
  });
  return [flags] { return Sample(*flags); };
}

}  // namespace khop
