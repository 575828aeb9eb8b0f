#include <unistd.h>

#include "cli/flags.h"
#include "cli/json.h"
#include "cli/signals.h"
#include "cli/stats_text.h"

namespace khop {
namespace {

struct StatsFlags {
  std::string tracker;
  bool watch = false;
  bool json = false;
};

absl::Status Show(const StatsReader& reader, const StatsFlags& flags) {
  const absl::StatusOr<ClusterStats> read = reader.Read();
  const ClusterStats stats = read.value_or(ClusterStats{.health = read.status()});
  if (flags.watch && !flags.json) Print(isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "\n");
  if (flags.json) {
    Print(stats.ToJson() + "\n");
  } else if (!stats.servers.empty()) {
    Print(FormatStats(stats));
  }
  return stats.health;
}

absl::Status Watch(const Access& access, const StatsFlags& flags) {
  // Before gRPC starts its threads.
  const Signals signals;
  KHOP_ASSIGN_OR_RETURN(const StatsReader reader, StatsReader::Open(flags.tracker, access));
  do {
    if (const absl::Status shown = Show(reader, flags); !shown.ok()) Tell(shown.message());
  } while (!signals.AwaitStop(Seconds(1)));
  return absl::OkStatus();
}

}  // namespace

Action DefineStats(CLI::App& command) {
  const auto flags = std::make_shared<StatsFlags>();
  AddTracker(command, flags->tracker);
  AddCredentials(command);
  command.add_flag("--watch", flags->watch, "Print again every second, until Ctrl-C");
  AddJsonFlag(command, flags->json);
  return [flags, &command]() -> absl::Status {
    KHOP_ASSIGN_OR_RETURN(const Access access, Access::ForClient(CredentialsFolder(command)));
    if (flags->watch) return Watch(access, *flags);
    KHOP_ASSIGN_OR_RETURN(const StatsReader reader, StatsReader::Open(flags->tracker, access));
    return Show(reader, *flags);
  };
}

}  // namespace khop
