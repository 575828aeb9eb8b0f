#include <algorithm>

#include "absl/strings/str_split.h"
#include "cli/flags.h"
#include "cli/json.h"
#include "cli/text.h"
#include "client/loader.h"
#include "client/user_ids.h"

namespace khop {
namespace {

using Ids = std::vector<std::string>;

struct SampleFlags {
  Source source;
  std::string seeds;
  Ids whole_seeds;
  std::string type;
  LoaderOptions loading{.schedule = {.shuffle = false}, .threads = 0};
  bool json = false;
};

struct Edge {
  const Relation& relation;
  const std::string& source;
  const std::string& destination;
};

// `ids` are those of the batch's vertices, by type.
std::vector<Edge> EdgesOfHop(const Schema& schema, const std::vector<EdgeSet>& hop,
                             const std::vector<Ids>& ids) {
  std::vector<Edge> all;
  for (size_t index = 0; const EdgeSet& edges : hop) {
    const Relation& relation = schema.relations[index++];
    const auto to =
        std::span(ids[relation.destination_type]).subspan(Number(edges.first_destination));
    for (size_t i = 0; i < edges.destinations(); ++i) {
      for (const Position source : edges.SourcesOf(i))
        all.push_back({relation, ids[relation.source_type][Number(source)], to[i]});
    }
  }
  return all;
}

Json ToJson(const Schema& schema, const Batch& batch, const std::vector<Ids>& ids) {
  const auto id = [&](int type, const std::string& text) {
    return schema.types[type].text_table ? Json(text) : Json(std::stoll(text));
  };
  Json json = {{"hops", Json::array()}};
  for (const std::vector<EdgeSet>& hop : batch.hops) {
    Json pairs = Json::array();
    Json relations = Json::array();
    for (const auto& [relation, source, destination] : EdgesOfHop(schema, hop, ids)) {
      pairs.push_back(Json::array(
          {id(relation.source_type, source), id(relation.destination_type, destination)}));
      if (hop.size() > 1) relations.push_back(relation.name);
    }
    json["hops"].push_back(std::move(pairs));
    if (hop.size() > 1) json["relations"].push_back(std::move(relations));
  }
  return json;
}

std::string ToText(const Schema& schema, const Batch& batch, const std::vector<Ids>& ids) {
  const bool is_typed = schema.relations.size() > 1;
  std::string text = absl::StrCat("hop\tsrc\tdst", is_typed ? "\trelation\n" : "\n");
  for (size_t hop = 0; hop < batch.hops.size(); ++hop) {
    for (const auto& [relation, source, destination] : EdgesOfHop(schema, batch.hops[hop], ids)) {
      absl::StrAppend(&text, hop + 1, "\t", Printable(source), "\t", Printable(destination),
                      is_typed ? "\t" + Printable(relation.name) : "", "\n");
    }
  }
  return text;
}

absl::Status Sample(SampleFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  const Schema& schema = client->schema();
  const int seed_type =
      flags.type.empty()
          ? 0
          : std::ranges::find(schema.types, flags.type, &VertexType::name) - schema.types.begin();
  if (seed_type == schema.types.size()) return Invalid("the graph has no vertex type ", flags.type);
  Ids listed = absl::StrSplit(flags.seeds, ',', absl::SkipEmpty());
  listed.insert(listed.end(), flags.whole_seeds.begin(), flags.whole_seeds.end());
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfIds(router, seed_type, listed));
  flags.loading.schedule.global_batch_size = seeds.size();
  KHOP_ASSIGN_OR_RETURN(const auto loader, Loader::Create(client, std::move(seeds), flags.loading));
  KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
  std::vector<Ids> ids(schema.types.size());
  for (int type = 0; type < ids.size(); ++type) {
    KHOP_ASSIGN_OR_RETURN(ids[type], ReadIds(router, type, batch->types[type].vertices));
  }
  flags.json ? PrintJson(ToJson(schema, *batch, ids)) : Print(ToText(schema, *batch, ids));
  return absl::OkStatus();
}

}  // namespace

Action DefineSample(CLI::App& command) {
  const auto flags = std::make_shared<SampleFlags>();
  AddSource(command, flags->source);
  command.add_option("--seeds", flags->seeds, "The vertices to start from")->type_name("ID,...");
  command
      .add_option(
          "--seed-id",
          [flags](const Ids& ids) {
            flags->whole_seeds = ids;
            return true;
          },
          "One more, whose id may hold commas")
      ->type_name("ID")
      ->take_all();
  command.add_option("--type", flags->type, "The seeds' vertex type; by default the first")
      ->type_name("NAME");
  AddFanouts(command, flags->loading.plan.fanouts)->required();
  AddLayout(command, flags->loading.plan.layout);
  AddSeed(command, flags->loading.schedule.seed);
  AddJsonFlag(command, flags->json);
  command.final_callback([flags] {
    if (flags->seeds.find_first_not_of(',') == std::string::npos && flags->whole_seeds.empty())
      RejectUnlessOk(Invalid("--seeds is required"));
  });
  return [flags] { return Sample(*flags); };
}

}  // namespace khop
