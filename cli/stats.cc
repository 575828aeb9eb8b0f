#include <unistd.h>

#include "cli/flags.h"
#include "cli/json.h"
#include "cli/signals.h"
#include "cli/text.h"

namespace khop {
namespace {

struct StatsFlags {
  std::string tracker;
  Access access;
  bool watch = false;
  bool json = false;
};

absl::Status Show(const StatsFlags& flags) {
  const absl::StatusOr<ClusterStats> stats = ReadClusterStats(flags.tracker, flags.access);
  if (flags.watch && !flags.json && isatty(STDOUT_FILENO) != 0) Print("\x1b[H\x1b[2J");
  KHOP_RETURN_IF_ERROR(stats.status());
  if (flags.json) {
    Print(stats->ToJson() + "\n");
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
  AddCredentials(command);
  command.add_flag("--watch", flags->watch, "Print again every second, until Ctrl-C");
  AddJsonFlag(command, flags->json);
  return [flags, &command]() -> absl::Status {
    KHOP_ASSIGN_OR_RETURN(flags->access, Access::ForClient(CredentialsFolder(command)));
    return flags->watch ? Watch(*flags) : Show(*flags);
  };
}

}  // namespace khop
