#include "cli/flags.h"

#include "absl/strings/numbers.h"
#include "tracker/tracker.h"

namespace khop {
namespace {

absl::StatusOr<std::string> ParseTracker(const std::string& uri) {
  KHOP_RETURN_IF_ERROR(ParseTrackerUri(uri).status());
  return uri;
}

absl::StatusOr<Seconds> ParseTimeout(const std::string& text) {
  constexpr double kWeek = 7 * 24 * 3600;
  double seconds = 0;
  if (absl::SimpleAtod(text, &seconds) && seconds > 0 && seconds <= kWeek) return Seconds(seconds);
  return Invalid("'", text, "' is not a number of seconds above 0 and up to a week");
}

absl::StatusOr<Layout> ParseLayout(const std::string& text) {
  if (text == "blocks") return Layout::kBlocks;
  if (text == "subgraph") return Layout::kSubgraph;
  return Invalid("'", text, "' is not blocks or subgraph");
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

CLI::Option* AddTracker(CLI::App& command, std::string& uri) {
  return AddParsed(command, "--tracker", uri, ParseTracker,
                   "grpc://HOST:PORT, file:///DIR or a folder's path")
      ->type_name("URI");
}

CLI::Option* AddFanouts(CLI::App& command, std::vector<int64_t>& fanouts) {
  return AddParsed(command, "--fanout", fanouts, ParseFanouts,
                   "Neighbours per vertex at each hop, from the seeds outwards; `all` takes all")
      ->type_name("K,...")
      ->default_str(FormatFanouts(fanouts));
}

void AddLayout(CLI::App& command, Layout& layout) {
  AddParsed(command, "--layout", layout, ParseLayout,
            "blocks samples every vertex so far at each hop; subgraph only the new ones")
      ->default_str("blocks");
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
          AddParsed(command, "--timeout", source.wait.timeout, ParseTimeout,
                    "How long to wait for a tracker, a shard or a rank")
              ->type_name("SECONDS")
              ->default_str(absl::StrCat(source.wait.timeout.count()))};
}

void AddSource(CLI::App& command, Source& source) {
  CLI::App& group = *command.add_option_group("Source");
  group.add_option("--graph", source.graph, "A stored graph, read without servers")
      ->type_name("GRAPH");
  AddTracker(group, source.tracker);
  group.require_option(1);
  AddClientFlags(command, source);
}

std::vector<CLI::Option*> AddAddressFlags(CLI::App& command, ServerOptions& options) {
  return {AddParsed(command, "--listen", options.listen, HostPort::Parse,
                    "Where to serve; without a port, on a free one")
              ->type_name("HOST[:PORT]")
              ->default_str(options.listen.host),
          AddParsed(command, "--advertise", options.advertise, ParseAdvertised,
                    "The name or address by which clients reach this host")
              ->type_name("HOST")};
}

std::vector<CLI::Option*> AddTrainFlags(CLI::App& command, TrainOptions& options) {
  CLI::App& group = *command.add_option_group("Training");
  const auto add_count = [&](const char* name, auto& value, int64_t high, const char* help) {
    return group.add_option(name, value, help)->transform(Between(1, high));
  };
  group.add_option("--model", options.model, "The model: gcn");
  AddFanouts(group, options.fanouts);
  AddParsed(group, "--eval-fanout", options.eval_fanouts, ParseFanouts,
            "The fanout of validation and test; by default --fanout")
      ->type_name("K,...");
  add_count("--hidden", options.hidden, 1 << 16, "Width of the hidden layers");
  group.add_option("--dropout", options.dropout, "Dropout between layers");
  group.add_option("--input-dropout", options.input_dropout, "Dropout of the features");
  group.add_flag("--normalize-features", options.normalize_features,
                 "Scale each vertex's features to sum to 1");
  group.add_option("--lr", options.learning_rate, "Adam's learning rate");
  group.add_option("--weight-decay", options.weight_decay, "L2 decay of all parameters");
  add_count("--epochs", options.epochs, kMaxCount, "Passes over the training vertices");
  add_count("--max-steps", options.max_steps, kMaxCount, "Stop after this many steps in all")
      ->default_str("");
  add_count("--global-batch-size", options.global_batch_size, kMaxCount,
            "Seeds per step, over all ranks");
  AddSeed(group, options.seed);
  group.add_flag_callback(
      "--no-eval", [&options] { options.evaluate = false; }, "Skip validation and test");
  group.add_option("--device", options.device, "Where to compute")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  add_count("--threads", options.threads, 1024,
            "Threads per rank; by default its share of the cores")
      ->default_str("");
  group.add_option("--out", options.out, "The run's folder; by default a new one in khop-runs/")
      ->type_name("RUN");
  group.add_flag("--force", options.replace_out, "Replace the run that --out holds");
  command.final_callback([&options] { RejectUnlessOk(options.Validate()); });
  return group.get_options([&](const CLI::Option* each) { return each != group.get_help_ptr(); });
}

}  // namespace khop
