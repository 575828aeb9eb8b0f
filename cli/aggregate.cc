#include "client/aggregate.h"

#include <format>

#include "cli/seed_flags.h"
#include "cli/text.h"
#include "client/plan.h"
#include "client/times.h"
#include "client/user_ids.h"

namespace khop {
namespace {

struct AggregateFlags {
  Source source;
  std::vector<std::string> seeds;
  std::string relation;
  std::vector<std::string> times;
  AggregateOptions options;
  bool json = false;
};

absl::StatusOr<int64_t> ParseFanout(const std::string& text) {
  const absl::StatusOr<std::vector<int64_t>> fanouts = ParseFanouts(text);
  if (fanouts.ok() && fanouts->size() == 1) return fanouts->front();
  return Invalid("'", text, "' is not one count or `all`");
}

absl::StatusOr<int> RelationOf(const Schema& schema, const std::string& name) {
  if (!name.empty()) return schema.FindRelation(name);
  if (schema.relations.size() == 1) return 0;
  return Invalid("the graph has ", schema.relations.size(), " relations; name one by --relation");
}

Json ToJson(const VertexType& type, std::span<const std::string> ids, const Aggregates& found) {
  Json json;
  for (size_t i = 0; i < ids.size(); ++i) {
    json["ids"].push_back(IdAsJson(type, ids[i]));
    json["counts"].push_back(found.counts[i]);
    json["values"].push_back(found.Of(i));
  }
  return json;
}

std::string ToText(std::span<const std::string> ids, const Aggregates& found) {
  std::string text = "id\tcount";
  for (size_t column = 0; column < found.width; ++column) absl::StrAppend(&text, "\tf", column);
  for (size_t i = 0; i < ids.size(); ++i) {
    absl::StrAppend(&text, "\n", Printable(ids[i]), "\t", found.counts[i]);
    for (const float value : found.Of(i)) text += std::format("\t{}", value);
  }
  return text + "\n";
}

absl::Status PrintAggregates(AggregateFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  const Schema& schema = client->schema();
  AggregateOptions& options = flags.options;
  KHOP_ASSIGN_OR_RETURN(options.relation, RelationOf(schema, flags.relation));
  const int type = schema.relations[options.relation].NearType(options.direction);
  KHOP_ASSIGN_OR_RETURN(const auto times, ParseUserTimes(schema, flags.times, flags.seeds.size()));
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(const auto vertices, FindIds(router, type, flags.seeds));
  KHOP_ASSIGN_OR_RETURN(const Aggregates found, Aggregate(router, options, vertices, times));
  flags.json ? PrintJson(ToJson(schema.types[type], flags.seeds, found))
             : Print(ToText(flags.seeds, found));
  return absl::OkStatus();
}

}  // namespace

Action DefineAggregate(CLI::App& command) {
  const auto flags = std::make_shared<AggregateFlags>();
  AggregateOptions& options = flags->options;
  AddSource(command, flags->source);
  AddSeedIds(command, flags->seeds);
  command.add_option("--relation", flags->relation, "Whose edges to follow, if there are several")
      ->type_name("NAME");
  AddChoice(command, "--reduce", options.reduction, kReductionNames,
            "What to make of the neighbours' features");
  AddParsed(command, "--fanout", options.fanout, ParseFanout, "The most neighbours of a vertex")
      ->type_name("N|all")
      ->default_str("all");
  AddStrategy(command, options.strategy);
  AddReplace(command, options.with_replacement);
  AddDirection(command, options.direction);
  AddTimes(command, flags->times);
  AddSeed(command, options.seed);
  AddJsonFlag(command, flags->json);
  return [flags] { return PrintAggregates(*flags); };
}

}  // namespace khop
