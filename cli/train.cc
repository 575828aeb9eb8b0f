#include "trainer/train.h"

#include "cli/signals.h"
#include "cli/train_flags.h"
#include "cli/training_display.h"

namespace khop {
namespace {

struct TrainFlags {
  Source source;
  TrainOptions training;
  // With a graph, this node serves a shard of it.
  ServerOptions serving;
  std::optional<int> local_rank;
};

// Each node's first rank serves, and the shards follow the order of those ranks.
absl::StatusOr<std::unique_ptr<ShardServer>> ServeShardOfNode(ServerOptions options, Group& group) {
  const Ranks& ranks = group.ranks();
  KHOP_ASSIGN_OR_RETURN(const auto roles, group.Exchange(ranks.local_rank == 0 ? "server" : "",
                                                         "dealing out the shards"));
  absl::StatusOr<std::unique_ptr<ShardServer>> server = nullptr;
  if (ranks.local_rank == 0) {
    options.shard = {
        static_cast<int>(std::count(roles.begin(), roles.begin() + ranks.rank, "server")),
        static_cast<int>(std::ranges::count(roles, "server"))};
    server = ShardServer::Start(options);
  }
  KHOP_RETURN_IF_ERROR(group.Agree(server.status(), "starting the servers"));
  return server;
}

absl::Status RunRank(const TrainFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(Ranks ranks, Ranks::FromEnvironment());
  ranks.local_rank = flags.local_rank.value_or(ranks.local_rank);
  KHOP_ASSIGN_OR_RETURN(const auto engine, Engine::Create(flags.training.device, ranks));
  Settings settings = flags.training.SharedSettings();
  settings["--device"] = c10::DeviceTypeName(engine->device().type(), /*lower_case=*/true);
  settings["--resume"] = flags.training.resume ? "on" : "off";
  settings["--serve"] = flags.serving.graph.empty() ? "off" : "on";
  KHOP_ASSIGN_OR_RETURN(const auto group,
                        Group::Join(ranks, settings, flags.source.wait, engine->device(),
                                    flags.training.rank_timeout));
  std::unique_ptr<ShardServer> server;
  if (!flags.serving.graph.empty()) {
    ServerOptions serving = flags.serving;
    serving.tracker = flags.source.tracker;
    KHOP_ASSIGN_OR_RETURN(server, ServeShardOfNode(serving, *group));
  }
  const absl::StatusOr<std::shared_ptr<const Client>> client = Client::Open(flags.source);
  KHOP_RETURN_IF_ERROR(group->Agree(client.status(), "waiting for the servers"));
  const bool reports = ranks.rank == 0;
  TrainingDisplay display(flags.training.epochs);
  TrainObserver silent;
  KHOP_ASSIGN_OR_RETURN(
      const TrainResult result,
      Train(flags.training, *client, *engine, *group, reports ? display : silent, WasAskedToStop));
  if (reports) Print(FormatResult(result));
  return absl::OkStatus();
}

}  // namespace

Action DefineTrain(CLI::App& command) {
  const auto flags = std::make_shared<TrainFlags>();
  AddSource(command, flags->source);
  CLI::Option* const serve =
      command.add_option("--serve", flags->serving.graph, "Also serve this node's shard of GRAPH")
          ->type_name("GRAPH")
          ->excludes(command.get_option("--graph"));
  for (CLI::Option* flag : AddAddressFlags(command, flags->serving)) flag->needs(serve);
  AddTrainFlags(command, flags->training);
  command
      .add_option("--local-rank,--local_rank", flags->local_rank,
                  "In place of LOCAL_RANK, as torch.distributed.launch passes it")
      ->transform(Between(0, std::numeric_limits<uint16_t>::max()));
  return [flags, &command]() -> absl::Status {
    if (!flags->serving.graph.empty()) {
      KHOP_ASSIGN_OR_RETURN(flags->serving.access, ServerAccess(command));
    }
    return RunRank(*flags);
  };
}

}  // namespace khop
