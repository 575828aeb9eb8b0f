#include <glog/logging.h>
#include <malloc.h>
#include <unistd.h>

#include "cli/flags.h"
#include "cli/progress_bar.h"
#include "cli/signals.h"
#include "graph/stage.h"
#include "tracker/tracker_server.h"

namespace khop {
namespace {

struct ServeFlags {
  ServerOptions options;
  Path stage;
  pid_t parent = 0;
};

absl::StatusOr<HostPort> ParseMetricsAddress(const std::string& text) {
  absl::StatusOr<HostPort> address = ParseListenAddress(text);
  // A host alone gets the port 0 too.
  if (address.ok() && (address->port != 0 || text == "0" || address->ToString() == text)) {
    return address;
  }
  return Invalid("'", text, "' is not PORT or HOST:PORT, with a port from 0 to 65535");
}

bool AwaitStop(const Signals& signals, pid_t parent, Seconds timeout) {
  // Not PR_SET_PDEATHSIG, which fires when the thread that started the server ends.
  return (parent != 0 && getppid() != parent) || signals.AwaitStop(timeout);
}

// CANCELLED if the server is to stop.
absl::StatusOr<StagedShard> Stage(const ServeFlags& flags, const Signals& signals) {
  // A limit on file sizes then gives an error, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  ProgressBar bar;
  return StageShard(flags.options.graph, flags.options.shard, flags.stage, [&](int done, int all) {
    if (done == 0) bar.Start("staging", all);
    bar.Show(done, absl::StrCat(done, "/", all, " chunks"));
    VLOG(1) << "staging chunk " << done + 1 << " of " << all << " in " << flags.stage;
    return AwaitStop(signals, flags.parent, Seconds(0)) ? absl::CancelledError() : absl::OkStatus();
  });
}

absl::Status Serve(const ServeFlags& flags) {
  const Signals signals;
  ServerOptions options = flags.options;
  std::string staging;
  if (!flags.stage.empty()) {
    const absl::StatusOr<StagedShard> staged = Stage(flags, signals);
    if (!staged.ok())
      return absl::IsCancelled(staged.status()) ? absl::OkStatus() : staged.status();
    options.graph = staged->graph;
    staging = absl::StrCat("copied ", staged->copied_chunks, " chunk(s) and reused ",
                           staged->reused_chunks, " in ", staged->graph.native(), "\n");
  }
  KHOP_ASSIGN_OR_RETURN(const auto server, ShardServer::Start(options));
  Print(absl::StrCat("serving shard ", options.shard.ToString(), " at ", server->address(), "\n",
                     options.metrics ? "metrics at " + server->metrics_url() + "\n" : "", staging));
  while (!AwaitStop(signals, flags.parent, Seconds(flags.parent == 0 ? 1 : 0.2))) {
    // Otherwise each of glibc's arenas keeps the most that it ever held, and their sum creeps up.
    malloc_trim(0);
  }
  return absl::OkStatus();
}

}  // namespace

Action DefineServe(CLI::App& command) {
  const auto flags = std::make_shared<ServeFlags>();
  ServerOptions& options = flags->options;
  command.add_option("GRAPH", options.graph, "A stored graph")->required();
  AddParsed(command, "--shard", options.shard, ShardSpec::Parse, "Serve shard I of N, from 0")
      ->type_name("I/N")
      ->default_str(options.shard.ToString());
  AddTracker(command, options.tracker);
  AddAddressFlags(command, options);
  AddCredentials(command);
  AddParsed(
      command, "--metrics", options.metrics, ParseMetricsAddress,
      "Serve Prometheus's /metrics there; a bare port is on 127.0.0.1, and 0 takes a free one")
      ->type_name("[HOST:]PORT");
  command
      .add_option("--stage", flags->stage,
                  "First copy the shard into this folder on a local disk, and serve the copy")
      ->type_name("DIR")
      ->check([](const std::string& text) { return text.empty() ? "is empty" : ""; });
  command
      .add_option("--parent", flags->parent,
                  "Stop once this process is no longer the server's parent")
      ->transform(Between(1, std::numeric_limits<pid_t>::max()))
      ->type_name("PID")
      ->default_str("");
  return [flags, &command]() -> absl::Status {
    KHOP_ASSIGN_OR_RETURN(flags->options.access, ServerAccess(command));
    return Serve(*flags);
  };
}

Action DefineTracker(CLI::App& command) {
  const auto listen = std::make_shared<HostPort>("127.0.0.1");
  AddListen(command, *listen);
  AddInsecure(command);
  AddCredentials(command);
  return [listen, &command]() -> absl::Status {
    const Signals signals;
    KHOP_ASSIGN_OR_RETURN(const Access access, ServerAccess(command));
    KHOP_ASSIGN_OR_RETURN(const auto server, StartTrackerServer(*listen, access));
    HostPort address = server->address();
    if (IsWildcard(address.host)) address.host = FirstExternalAddress().value_or("127.0.0.1");
    Print(absl::StrCat("grpc://", address.ToString(), "\n"));
    signals.AwaitStop();
    return absl::OkStatus();
  };
}

}  // namespace khop
