#include "cli/flags.h"

#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tracker/tracker.h"

namespace khop {
namespace {

constexpr char kTrackerVariable[] = "KHOP_TRACKER";

absl::StatusOr<std::string> ParseTracker(const std::string& uri) {
  KHOP_RETURN_IF_ERROR(ParseTrackerUri(uri).status());
  return uri;
}

void AddTrackerFlag(CLI::App& command, std::string& uri) {
  AddParsed(command, "--tracker", uri, ParseTracker,
            absl::StrCat("grpc://HOST:PORT, file:///DIR or a folder's path; by default $",
                         kTrackerVariable))
      ->type_name("URI");
}

// Not CLI11's `envname`, which would also speak up beside --graph.
std::string TrackerOfEnvironment(std::string_view flags) {
  std::string uri(absl::NullSafeStringView(std::getenv(kTrackerVariable)));
  if (uri.empty()) RejectUnlessOk(Invalid("give ", flags, ", or set ", kTrackerVariable));
  RejectUnlessOk(Within(ParseTracker(uri).status(), kTrackerVariable));
  return uri;
}

absl::StatusOr<Seconds> ParseSeconds(const std::string& text) {
  constexpr double kWeek = 7 * 24 * 3600;
  double seconds = 0;
  if (absl::SimpleAtod(text, &seconds) && seconds > 0 && seconds <= kWeek) return Seconds(seconds);
  return Invalid("'", text, "' is not a number of seconds above 0 and up to a week");
}

absl::StatusOr<std::string> ParseAdvertised(const std::string& text) {
  KHOP_ASSIGN_OR_RETURN(const HostPort address, HostPort::Parse(text));
  if (address.port == 0 && !IsWildcard(address.host)) return address.host;
  return Invalid("'", text, "' is not a host that clients can call; the port goes with --listen");
}

}  // namespace

CLI::Validator Between(int64_t low, int64_t high) {
  const auto check = [=](std::string& text) {
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value) || value < low || value > high) {
      return absl::StrCat("'", text, "' is not a whole number from ", low, " to ", high);
    }
    // CLI11 would read 010 as octal.
    text = absl::StrCat(value);
    return std::string();
  };
  return {check, ""};
}

CLI::Option* AddBytes(CLI::App& command, const std::string& name, size_t& bytes,
                      const std::string& help) {
  return command.add_option(name, bytes, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("BYTES[K|M|G]");
}

CLI::Option* AddSeconds(CLI::App& command, const std::string& name, Seconds& seconds,
                        const std::string& help) {
  return AddParsed(command, name, seconds, ParseSeconds, help)
      ->type_name("SECONDS")
      ->default_str(absl::StrCat(seconds.count()));
}

void AddTracker(CLI::App& command, std::string& uri) {
  AddTrackerFlag(command, uri);
  command.final_callback([&uri] {
    if (uri.empty()) uri = TrackerOfEnvironment("--tracker");
  });
}

CLI::Option* AddFanouts(CLI::App& command, std::vector<int64_t>& fanouts) {
  return AddParsed(command, "--fanout", fanouts, ParseFanouts,
                   "Neighbours per vertex at each hop, from the seeds outwards; `all` takes all")
      ->type_name("K,...")
      ->default_str(FormatFanouts(fanouts));
}

void AddLayout(CLI::App& command, Layout& layout) {
  AddChoice(command, "--layout", layout,
            std::to_array<std::string_view>({"blocks", "subgraph", "path"}),
            "What a hop samples: every vertex so far, only the new ones, or those just drawn");
}

void AddStrategy(CLI::App& command, Strategy& strategy) {
  AddChoice(command, "--strategy", strategy, kStrategyNames, "How a vertex's edges are chosen");
}

void AddReplace(CLI::App& command, bool& with_replacement) {
  command.add_flag("--replace", with_replacement, "Draw with replacement");
}

void AddDirection(CLI::App& command, Direction& direction) {
  AddChoice(command, "--direction", direction, std::to_array<std::string_view>({"in", "out"}),
            "Which of a vertex's edges to follow");
}

CLI::Option* AddTimes(CLI::App& command, std::vector<std::string>& texts) {
  const auto split = [](const std::string& text) -> absl::StatusOr<std::vector<std::string>> {
    return std::vector<std::string>(absl::StrSplit(text, ','));
  };
  return AddParsed(command, "--time", texts, split,
                   "Leave out what is later: one time for each seed or for all, in the unit of the "
                   "graph's tables or as ISO 8601")
      ->type_name("T,...");
}

void AddSeed(CLI::App& command, uint64_t& seed) {
  command.add_option("--seed", seed, "Keys every random choice")
      ->transform(Between(0, std::numeric_limits<int64_t>::max()));
}

std::vector<CLI::Option*> AddClientFlags(CLI::App& command, Source& source) {
  source.wait.announce = Tell;
  return {AddParsed(command, "--local-shards", source.local_shards, LocalShards::Parse,
                    "Shards served on this host that may be mapped instead of called")
              ->type_name("auto|none|I,...")
              ->default_str("auto"),
          AddBytes(command, "--cache-size", source.cache_bytes,
                   "Bounds the cache of remote features; 0 turns it off")
              ->default_str(absl::StrCat(source.cache_bytes >> 20, "M")),
          AddSeconds(command, "--timeout", source.wait.timeout,
                     "How long to wait for a tracker, a shard or a rank")};
}

void AddSource(CLI::App& command, Source& source) {
  CLI::App& group = *command.add_option_group("Source");
  group.add_option("--graph", source.graph, "A stored graph, read without servers")
      ->type_name("GRAPH");
  AddTrackerFlag(group, source.tracker);
  group.require_option(-1);
  AddClientFlags(command, source);
  AddCredentials(command);
  command.parse_complete_callback([&command, &source] {
    if (command.count("--graph") > 0) return;
    const CLI::Option* const serve = command.get_option_no_throw("--serve");
    if (source.tracker.empty()) {
      source.tracker =
          TrackerOfEnvironment(serve != nullptr && *serve ? "--tracker" : "--graph or --tracker");
    }
    const absl::StatusOr<Access> access = Access::ForClient(CredentialsFolder(command));
    // A failure, and not a wrong call.
    if (!access.ok()) throw std::runtime_error(std::string(access.status().message()));
    source.access = *access;
  });
}

void AddCredentials(CLI::App& command) {
  command.add_option("--credentials")
      ->description(
          absl::StrCat("A folder from `khop credentials`; by default $", kCredentialsVariable))
      ->type_name("DIR");
}

CLI::Option* AddInsecure(CLI::App& command) {
  return command.add_flag("--insecure", "Without credentials, serve anyone beyond loopback");
}

Access::Folder CredentialsFolder(const CLI::App& command) {
  const CLI::Option& flag = *command.get_option("--credentials");
  return flag.empty() ? Access::Folder() : flag.results().back();
}

absl::StatusOr<Access> ServerAccess(const CLI::App& command) {
  const CLI::Option& insecure = *command.get_option("--insecure");
  return Access::ForServer(CredentialsFolder(command), !insecure.empty() && insecure.as<bool>());
}

absl::StatusOr<HostPort> ParseListenAddress(const std::string& text) {
  // A resolver would take a bare number for an address.
  const bool is_port = !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
  return HostPort::Parse(is_port ? "127.0.0.1:" + text : text);
}

CLI::Option* AddListen(CLI::App& command, HostPort& listen) {
  return AddParsed(command, "--listen", listen, ParseListenAddress,
                   "Where to serve; without a port on a free one, and a bare port on 127.0.0.1")
      ->type_name("HOST[:PORT]")
      ->default_str(listen.host);
}

std::vector<CLI::Option*> AddAddressFlags(CLI::App& command, ServerOptions& options) {
  return {AddListen(command, options.listen),
          AddParsed(command, "--advertise", options.advertise, ParseAdvertised,
                    "The name or address by which clients reach this host")
              ->type_name("HOST"),
          AddInsecure(command)};
}

}  // namespace khop
