#include <unistd.h>

#include "cli/flags.h"
#include "cli/json.h"
#include "cli/signals.h"
#include "cli/text.h"

namespace khop {
namespace {

struct StatsFlags {
  std::string tracker;
  bool watch = false;
  bool json = false;
};

Json ToJson(const NamedCounts& counts) {
  Json json = Json::object();
  for (const auto& [name, count] : counts) json[name] = count;
  return json;
}

Json ToJson(const ClusterStats& stats) {
  Json servers = Json::array();
  for (const ServerStats& server : stats.servers) {
    servers.push_back({{"shard", server.shard.index},
                       {"shards", server.shard.count},
                       {"address", server.address},
                       {"state", server.state()},
                       {"nodes", ToJson(server.vertices)},
                       {"edges", ToJson(server.edges)},
                       {"training_nodes", server.training_vertices},
                       {"requests", server.requests},
                       {"sampled_edges", server.sampled_edges}});
  }
  return {{"servers", servers}};
}

absl::Status Show(const StatsFlags& flags) {
  const absl::StatusOr<ClusterStats> stats = ReadClusterStats(flags.tracker);
  if (flags.watch && !flags.json && isatty(STDOUT_FILENO) != 0) Print("\x1b[H\x1b[2J");
  KHOP_RETURN_IF_ERROR(stats.status());
  if (flags.json) {
    PrintJson(ToJson(*stats));
  } else if (!stats->servers.empty()) {
    Print(FormatStats(*stats));
  }
  return stats->health;
}

absl::Status Watch(const StatsFlags& flags) {
  const Signals signals;
  do {
    if (const absl::Status shown = Show(flags); !shown.ok()) Tell(shown.message());
  } while (!signals.AwaitStop(Seconds(1)));
  return absl::OkStatus();
}

}  // namespace

Action DefineStats(CLI::App& command) {
  const auto flags = std::make_shared<StatsFlags>();
  AddTracker(command, flags->tracker)->required();
  command.add_flag("--watch", flags->watch, "Print again every second, until Ctrl-C");
  AddJsonFlag(command, flags->json);
  return [flags] { return flags->watch ? Watch(*flags) : Show(*flags); };
}

}  // namespace khop
