#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "cli/flags.h"
#include "cli/json.h"
#include "client/loader.h"

namespace khop {
namespace {

struct SampleFlags {
  Source source;
  std::vector<UserId> seeds;
  LoaderOptions loading{.schedule = {.shuffle = false}, .threads = 0};
  bool json = false;
};

using IdPairs = std::vector<std::array<int64_t, 2>>;

absl::StatusOr<std::vector<UserId>> ParseIds(const std::string& text) {
  std::vector<UserId> ids;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    int64_t id = 0;
    if (!absl::SimpleAtoi(part, &id)) return Invalid("'", part, "' is not an integer id");
    ids.push_back(UserId{id});
  }
  return ids;
}

// The batch's columns are the ids of each type.
IdPairs EdgesOfHop(const Schema& schema, const Batch& batch, size_t hop) {
  IdPairs pairs;
  for (size_t relation = 0; relation < schema.relations.size(); ++relation) {
    const EdgeSet& edges = batch.hops[hop][relation];
    const auto from = ValuesOf<int64_t>(batch.columns[schema.relations[relation].source_type]);
    const auto to = ValuesOf<int64_t>(batch.columns[schema.relations[relation].destination_type])
                        .subspan(Number(edges.first_destination));
    for (size_t i = 0; i < edges.destinations(); ++i) {
      for (const Position source : edges.SourcesOf(i))
        pairs.push_back({from[Number(source)], to[i]});
    }
  }
  return pairs;
}

absl::Status Sample(SampleFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfIds(router, 0, flags.seeds));
  flags.loading.schedule.global_batch_size = seeds.size();
  for (int type = 0; type < client->schema().types.size(); ++type) {
    flags.loading.plan.columns.push_back({.name = std::string(kIdColumn), .type = type});
  }
  KHOP_ASSIGN_OR_RETURN(const auto loader, Loader::Create(client, std::move(seeds), flags.loading));
  KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());

  std::vector<IdPairs> hops(batch->hops.size());
  for (size_t hop = 0; hop < hops.size(); ++hop)
    hops[hop] = EdgesOfHop(client->schema(), *batch, hop);
  if (flags.json) {
    PrintJson({{"hops", hops}});
    return absl::OkStatus();
  }
  std::string text = "hop\tsrc\tdst\n";
  for (size_t hop = 0; hop < hops.size(); ++hop) {
    for (const auto& [from, to] : hops[hop])
      absl::StrAppend(&text, hop + 1, "\t", from, "\t", to, "\n");
  }
  Print(text);
  return absl::OkStatus();
}

}  // namespace

Action DefineSample(CLI::App& command) {
  const auto flags = std::make_shared<SampleFlags>();
  AddSource(command, flags->source);
  AddParsed(command, "--seeds", flags->seeds, ParseIds, "The vertices to start from")
      ->type_name("ID,...")
      ->required();
  AddFanouts(command, flags->loading.plan.fanouts)->required();
  AddLayout(command, flags->loading.plan.layout);
  AddSeed(command, flags->loading.schedule.seed);
  AddJsonFlag(command, flags->json);
  return [flags] { return Sample(*flags); };
}

}  // namespace khop
