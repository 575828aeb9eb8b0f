#include <sys/ioctl.h>
#include <unistd.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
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

// On a terminal it replaces the last one, and is cut to fit, so that its top stays in view.
std::string Frame(const std::string& table) {
  const std::string frame =
      absl::FormatTime("%Y-%m-%d %H:%M:%S\n", absl::Now(), absl::LocalTimeZone()) + table;
  winsize screen{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) != 0) return "\n" + frame;
  // For the line that names a problem.
  constexpr size_t kSpareRows = 3;
  std::vector<std::string_view> lines = absl::StrSplit(frame, '\n');
  if (screen.ws_row > kSpareRows && lines.size() > screen.ws_row - kSpareRows) {
    lines.resize(screen.ws_row - kSpareRows);
    lines.emplace_back();
  }
  // Clears the screen, and keeps these lines from wrapping.
  return absl::StrCat("\x1b[H\x1b[2J\x1b[?7l", absl::StrJoin(lines, "\n"), "\x1b[?7h");
}

absl::Status Show(const StatsReader& reader, const StatsFlags& flags) {
  const absl::StatusOr<ClusterStats> read = reader.Read();
  const ClusterStats stats = read.value_or(ClusterStats{.health = read.status()});
  if (flags.json) {
    Print(stats.ToJson() + "\n");
  } else {
    const std::string table = stats.servers.empty() ? "" : FormatStats(stats);
    Print(flags.watch ? Frame(table) : table);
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
