#include "absl/strings/str_split.h"
#include "cli/seed_flags.h"
#include "cli/text.h"
#include "client/user_ids.h"
#include "client/walks.h"

namespace khop {
namespace {

using Ids = std::vector<std::string>;

struct WalkFlags {
  Source source;
  Ids seeds;
  std::string type;
  std::string metapath;
  WalkOptions options;
  bool json = false;
};

absl::Status ReadNames(const Schema& schema, WalkFlags& flags) {
  WalkOptions& options = flags.options;
  for (const std::string_view name : absl::StrSplit(flags.metapath, ',', absl::SkipEmpty())) {
    KHOP_ASSIGN_OR_RETURN(options.path.emplace_back(), schema.FindRelation(name));
  }
  if (!flags.type.empty()) {
    KHOP_ASSIGN_OR_RETURN(options.type, FindType(schema, flags.type));
  } else if (!options.path.empty()) {
    options.type = schema.relations[options.path.front()].NearType(options.direction);
  }
  return absl::OkStatus();
}

// By walk.
absl::StatusOr<std::vector<Ids>> IdsOf(Router& router, const Walks& walks) {
  std::vector<std::vector<Vertex>> vertices(router.schema().types.size());
  for (size_t walk = 0; walk < walks.lengths.size(); ++walk) {
    for (size_t column = 0; const int64_t entry : walks.Of(walk)) {
      vertices[walks.types[column++]].push_back(Vertex{entry});
    }
  }
  std::vector<Ids> by_type(vertices.size());
  for (int type = 0; type < vertices.size(); ++type) {
    KHOP_ASSIGN_OR_RETURN(by_type[type], ReadIds(router, type, vertices[type]));
  }
  std::vector<size_t> read(vertices.size());
  std::vector<Ids> by_walk;
  for (const int64_t length : walks.lengths) {
    Ids& ids = by_walk.emplace_back();
    for (const int type : std::span(walks.types).first(length)) {
      ids.push_back(std::move(by_type[type][read[type]++]));
    }
  }
  return by_walk;
}

Json ToJson(const Schema& schema, std::span<const int> types, const std::vector<Ids>& walks) {
  Json json = {{"walks", Json::array()}};
  for (const Ids& ids : walks) {
    Json& walk = json["walks"].emplace_back(Json::array());
    for (size_t i = 0; i < ids.size(); ++i)
      walk.push_back(IdAsJson(schema.types[types[i]], ids[i]));
  }
  for (const int type : types) json["types"].push_back(schema.types[type].name);
  return json;
}

std::string ToText(const std::vector<Ids>& walks) {
  std::string text;
  for (const Ids& ids : walks) {
    for (const std::string& id : ids) absl::StrAppend(&text, Printable(id), "\t");
    text.back() = '\n';
  }
  return text;
}

absl::Status PrintWalks(WalkFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  KHOP_RETURN_IF_ERROR(ReadNames(client->schema(), flags));
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(const auto starts, FindIds(router, flags.options.type, flags.seeds));
  KHOP_ASSIGN_OR_RETURN(const Walks walks, Walk(router, flags.options, starts));
  KHOP_ASSIGN_OR_RETURN(const std::vector<Ids> ids, IdsOf(router, walks));
  flags.json ? PrintJson(ToJson(client->schema(), walks.types, ids)) : Print(ToText(ids));
  return absl::OkStatus();
}

}  // namespace

Action DefineWalk(CLI::App& command) {
  const auto flags = std::make_shared<WalkFlags>();
  WalkOptions& options = flags->options;
  AddSource(command, flags->source);
  AddSeedIds(command, flags->seeds);
  command
      .add_option("--type", flags->type,
                  "The seeds' vertex type; by default the first, or where --metapath starts")
      ->type_name("NAME");
  command.add_option("--length", options.length, "Steps of a walk")
      ->check(Between(0, kMaxWalkLength))
      ->default_str("")
      ->required();
  command.add_flag("--weighted", options.weighted, "Follow edges in proportion to their weights");
  command.add_option("--p", options.p, "node2vec's: a step back weighs 1/p");
  command.add_option("--q", options.q, "node2vec's: a step further away weighs 1/q");
  command.add_option("--restart", options.restart, "The chance that a step goes back to the start");
  command.add_option("--metapath", flags->metapath, "A relation for each step, over and over")
      ->type_name("NAME,...");
  AddDirection(command, options.direction);
  AddSeed(command, options.seed);
  AddJsonFlag(command, flags->json);
  return [flags] { return PrintWalks(*flags); };
}

}  // namespace khop
