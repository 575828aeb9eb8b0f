#include <malloc.h>

#include <array>

#include "cli/flags.h"
#include "cli/training_display.h"
#include "trainer/train.h"

namespace khop {
namespace {

struct TrainFlags {
  Source source;
  TrainOptions training;
  // With a graph, this node serves a shard of it.
  ServerOptions serving;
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
  KHOP_RETURN_IF_ERROR(CheckDevice(flags.training.device));
  KHOP_ASSIGN_OR_RETURN(const Ranks ranks, Ranks::FromEnvironment());
  std::map<std::string, std::string> settings = flags.training.SharedSettings();
  settings["--serve"] = flags.serving.graph.empty() ? "off" : "on";
  KHOP_ASSIGN_OR_RETURN(const auto group, Group::Join(ranks, settings, flags.source.wait));
  std::unique_ptr<ShardServer> server;
  if (!flags.serving.graph.empty()) {
    ServerOptions serving = flags.serving;
    serving.tracker = flags.source.tracker;
    KHOP_ASSIGN_OR_RETURN(server, ServeShardOfNode(serving, *group));
  }
  const absl::StatusOr<std::shared_ptr<const Client>> client = Client::Open(flags.source);
  KHOP_RETURN_IF_ERROR(group->Agree(client.status(), "waiting for the servers"));
  const bool reports = ranks.rank == 0;
  KHOP_ASSIGN_OR_RETURN(const TrainResult result,
                        Train(flags.training, *client, *group,
                              reports ? DisplayTraining(flags.training.epochs) : TrainObserver()));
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
          ->needs(command.get_option("--tracker"));
  for (CLI::Option* flag : AddAddressFlags(command, flags->serving)) flag->needs(serve);
  AddTrainFlags(command, flags->training);
  return [flags] { return RunRank(*flags); };
}

}  // namespace khop

int main(int argc, char** argv) {
  // Each step frees and allocates the same large tensors. Kept, their pages fault only once.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  constexpr auto kCommands = std::to_array<khop::Command>({{"train", khop::DefineTrain}});
  return khop::RunCommandLine(argc, argv, kCommands);
}
