#include <unistd.h>

#include "cli/flags.h"
#include "cli/signals.h"
#include "tracker/tracker_server.h"

namespace khop {

Action DefineServe(CLI::App& command) {
  const auto options = std::make_shared<ServerOptions>();
  command.add_option("GRAPH", options->graph, "A stored graph")->required();
  AddParsed(command, "--shard", options->shard, ShardSpec::Parse, "Serve shard I of N, from 0")
      ->type_name("I/N")
      ->default_str(options->shard.ToString());
  AddTracker(command, options->tracker)->required();
  AddAddressFlags(command, *options);
  AddCredentials(command);
  const auto parent = std::make_shared<pid_t>(0);
  command
      .add_option("--parent", *parent, "Stop once this process is no longer the server's parent")
      ->transform(Between(1, std::numeric_limits<pid_t>::max()))
      ->type_name("PID")
      ->default_str("");
  return [options, parent, &command]() -> absl::Status {
    const Signals signals;
    KHOP_ASSIGN_OR_RETURN(options->access, ServerAccess(command));
    KHOP_ASSIGN_OR_RETURN(const auto server, ShardServer::Start(*options));
    Print(
        absl::StrCat("serving shard ", options->shard.ToString(), " at ", server->address(), "\n"));
    if (*parent == 0) signals.AwaitStop();
    // Not PR_SET_PDEATHSIG, which fires when the thread that started the server ends.
    while (*parent != 0 && getppid() == *parent && !signals.AwaitStop(Seconds(0.2))) {
    }
    return absl::OkStatus();
  };
}

Action DefineTracker(CLI::App& command) {
  const auto listen = std::make_shared<HostPort>("127.0.0.1");
  AddParsed(command, "--listen", *listen, HostPort::Parse,
            "Where to serve; without a port, on a free one")
      ->type_name("HOST[:PORT]")
      ->default_str(listen->host);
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
