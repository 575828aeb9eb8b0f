#include "base/credentials_folder.h"
#include "cli/children.h"
#include "cli/stats_text.h"
#include "cli/train_flags.h"
#include "graph/stored_graph.h"
#include "trainer/ranks.h"
#include "trainer/run/folder.h"
#include "trainer/task.h"

namespace khop {
namespace {

struct RunFlags {
  Path graph;
  int servers = 1;
  int replicas = 1;
  int trainers = 1;
  std::string tracker_kind = "rpc";
  Access::Folder credentials;
  // These are parsed only to find a mistake before anything starts. The trainers get the text.
  Source source;
  TrainOptions training;
  std::vector<CLI::Option*> forwarded;
};

// What every trainer would otherwise report, each in a line of its own.
absl::Status CheckAhead(const RunFlags& flags) {
  KHOP_RETURN_IF_ERROR(flags.training.device.CheckBuild());
  KHOP_RETURN_IF_ERROR(RunFolder::Check(flags.training));
  KHOP_ASSIGN_OR_RETURN(const auto graph, StoredGraph::Open(flags.graph));
  KHOP_RETURN_IF_ERROR(graph->schema().ChunksOf({0, flags.servers}).status());
  return CheckTrainable(graph->schema(), flags.training);
}

std::vector<std::string> TrainArguments(const RunFlags& flags, const std::string& tracker) {
  std::vector<std::string> arguments = {"train", "--tracker", tracker};
  for (const CLI::Option* flag : flags.forwarded) {
    if (flag->count() > 0) arguments.push_back(flag->get_name() + "=" + flag->results().back());
  }
  return arguments;
}

// The user's credentials, or else a new token, which keeps the host's other users out. That one is
// also left in `own_folder`, where the user's `khop stats` can read it.
absl::StatusOr<Access> ShareAccess(const Access::Folder& given, const Path& own_folder,
                                   Children& children) {
  KHOP_ASSIGN_OR_RETURN(Access access, Access::ForServer(given, /*is_insecure=*/false));
  if (given) children.Export(kCredentialsVariable, *given);
  if (access.credentials().identifies_clients()) return access;
  Credentials own;
  KHOP_ASSIGN_OR_RETURN(own.token, NewToken());
  KHOP_RETURN_IF_ERROR(WriteCredentialsFolder(own_folder, own));
  children.Export(kTokenVariable, own.token);
  return Access(std::move(own));
}

absl::Status Run(const RunFlags& flags) {
  KHOP_RETURN_IF_ERROR(CheckAhead(flags));
  KHOP_ASSIGN_OR_RETURN(
      const ScratchFolder scratch,
      ScratchFolder::Create(std::filesystem::temp_directory_path() / "khop-run-"));
  std::filesystem::permissions(scratch.path(), std::filesystem::perms::owner_all);
  const Seconds timeout = flags.source.wait.timeout;
  Children children;
  const Path own_credentials = scratch.path() / "credentials";
  KHOP_ASSIGN_OR_RETURN(const Access access,
                        ShareAccess(flags.credentials, own_credentials, children));
  // NCCL would listen on the host's outward interface.
  children.Export("NCCL_SOCKET_IFNAME", "lo");
  std::string tracker = scratch.path() / "tracker";
  if (flags.tracker_kind == "rpc") {
    KHOP_ASSIGN_OR_RETURN(
        tracker, children.StartService({.name = "the tracker",
                                        .arguments = {"tracker", "--listen", "127.0.0.1:0"},
                                        .is_needed = false},
                                       timeout));
  }
  for (int server = 0; server < flags.servers * flags.replicas; ++server) {
    const std::string shard = ShardSpec{server % flags.servers, flags.servers}.ToString();
    const Children::Launch launch{
        .name = (flags.replicas > 1 ? "a" : "the") + (" server of shard " + shard),
        .arguments = {"serve", "--shard", shard, "--tracker", tracker, "--", flags.graph}};
    KHOP_RETURN_IF_ERROR(children.StartService(launch, timeout).status());
  }
  if (std::filesystem::exists(own_credentials)) {
    Tell(absl::StrCat("to look in: khop stats --tracker ", tracker, " --credentials ",
                      own_credentials.native()));
  }
  Tell(absl::StrCat(flags.servers * flags.replicas, " server(s) and ", flags.trainers,
                    " trainer(s) use the tracker ", tracker));
  const std::string world_size = absl::StrCat(flags.trainers);
  for (int index = 0; index < flags.trainers; ++index) {
    const std::string rank = absl::StrCat(index);
    KHOP_RETURN_IF_ERROR(
        children.StartJob({"the trainer of rank " + rank,
                           TrainArguments(flags, tracker),
                           {{"RANK", rank},
                            {"LOCAL_RANK", rank},
                            {"WORLD_SIZE", world_size},
                            {"LOCAL_WORLD_SIZE", world_size},
                            {"TORCHELASTIC_USE_AGENT_STORE", "False"},
                            {kRendezvousFileVariable, scratch.path() / "rendezvous"}}}));
  }
  KHOP_RETURN_IF_ERROR(children.AwaitJobs());
  const absl::StatusOr<ClusterStats> stats = ReadClusterStats(tracker, access);
  stats.ok() ? Print("\n" + FormatStatsBriefly(*stats)) : Tell(stats.status().message());
  return absl::OkStatus();
}

}  // namespace

Action DefineRun(CLI::App& command) {
  constexpr int kMaxProcesses = 256;
  const auto flags = std::make_shared<RunFlags>();
  command.add_option("GRAPH", flags->graph, "A stored graph")->required();
  command.add_option("--servers", flags->servers, "Servers, one for each shard")
      ->transform(Between(1, kMaxProcesses));
  command
      .add_option("--replicas", flags->replicas,
                  "Copies of each server; training survives all but one")
      ->transform(Between(1, kMaxProcesses));
  command.add_option("--trainers", flags->trainers, "Trainers, one for each rank")
      ->transform(Between(1, kMaxProcesses));
  command.add_option("--tracker-kind", flags->tracker_kind, "How trainers find the servers")
      ->check(CLI::IsMember({"rpc", "file"}));
  AddCredentials(command);
  flags->forwarded = AddClientFlags(command, flags->source);
  std::ranges::copy(AddTrainFlags(command, flags->training), std::back_inserter(flags->forwarded));
  return [flags, &command] {
    flags->credentials = CredentialsFolder(command);
    return Run(*flags);
  };
}

}  // namespace khop
