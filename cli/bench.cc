#include <cmath>

#include "absl/strings/str_format.h"
#include "base/resources.h"
#include "cli/flags.h"
#include "cli/json.h"
#include "cli/stats_text.h"
#include "client/throughput.h"
#include "trainer/ranks.h"

namespace khop {
namespace {

struct BenchFlags {
  Source source;
  ThroughputOptions options{.loading = {.threads = AvailableCores()}};
  int64_t batch_size = 1024;
  bool json = false;
};

absl::Status Bench(BenchFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const Ranks ranks, Ranks::FromEnvironment());
  Schedule& schedule = flags.options.loading.schedule;
  schedule.rank = ranks.rank;
  schedule.world_size = ranks.world_size;
  schedule.global_batch_size = flags.batch_size * ranks.world_size;
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  KHOP_ASSIGN_OR_RETURN(const Throughput result, MeasureThroughput(client, flags.options));
  if (flags.json) {
    PrintJson({{"batches_per_second", result.batches_per_second},
               {"nodes_per_batch", result.vertices_per_batch},
               {"edges_per_batch", result.edges_per_batch},
               {"remote_bytes_per_batch", result.remote_bytes_per_batch},
               {"client", Json::parse(result.client.ToJson())}});
  } else {
    TextRows rows = {
        {"batches a second", absl::StrFormat("%.1f", result.batches_per_second)},
        {"vertices a batch", Grouped(std::llround(result.vertices_per_batch))},
        {"edges a batch", Grouped(std::llround(result.edges_per_batch))},
        {"remote bytes a batch", Grouped(std::llround(result.remote_bytes_per_batch))}};
    std::ranges::copy(RowsOf(result.client), std::back_inserter(rows));
    Print(FormatTable(rows, 1));
  }
  return absl::OkStatus();
}

}  // namespace

Action DefineBench(CLI::App& command) {
  const auto flags = std::make_shared<BenchFlags>();
  ThroughputOptions& options = flags->options;
  AddSource(command, flags->source);
  options.loading.plan.fanouts = {15, 10, 5};
  AddFanouts(command, options.loading.plan.fanouts);
  AddLayout(command, options.loading.plan.layout);
  AddStrategy(command, options.loading.plan.strategy);
  AddReplace(command, options.loading.plan.with_replacement);
  AddDirection(command, options.loading.plan.direction);
  command.add_option("--batch-size", flags->batch_size, "Seeds per batch of this rank")
      ->transform(Between(1, kMaxCount));
  command.add_option("--batches", options.batches, "Batches to time")
      ->transform(Between(1, kMaxCount));
  command
      .add_option(
          "--warm-up", options.warm_up_batches,
          "Batches before the clock starts; by default 16,384 seeds' worth, from 8 to 2,048")
      ->transform(Between(0, kMaxCount))
      ->default_str("");
  command.add_option("--threads", options.loading.threads, "Threads that compute at a time")
      ->transform(Between(1, 1024));
  command.add_flag_callback(
      "--no-features", [&options] { options.features = false; }, "Sample only");
  AddSeed(command, options.loading.schedule.seed);
  AddJsonFlag(command, flags->json);
  return [flags] { return Bench(*flags); };
}

}  // namespace khop
