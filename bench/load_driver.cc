// The clients of bench/load.py. It makes an epoch from the mapped graph, and then has many clients
// make that epoch through the servers, again and again, each over its own connections. Given only
// a graph, it times the checksums. Its last line is JSON.
#include <atomic>
#include <iostream>
#include <latch>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/random.h"
#include "client/loader.h"
#include "graph/checksum.h"

namespace khop {
namespace {

// By then a client has touched the memory of every batch that it keeps.
constexpr size_t kWarmUpBatches = 12;

uint64_t DigestOf(const Batch& batch) {
  uint64_t digest = 0;
  const auto add = [&](const auto& array) {
    digest = Derive(digest, Checksum(std::as_bytes(std::span(array))));
  };
  for (const VertexSet& type : batch.types) add(type.vertices);
  for (const std::vector<EdgeSet>& hop : batch.hops) {
    for (const EdgeSet& edges : hop) {
      add(edges.offsets);
      add(edges.sources);
    }
  }
  for (const Buffer<std::byte>& column : batch.columns) add(column);
  return digest;
}

absl::StatusOr<std::unique_ptr<Loader>> NewLoader(const Source& source,
                                                  const LoaderOptions& options) {
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(source));
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfSplit(router, 0, kTrainSplit));
  return Loader::Create(client, std::move(seeds), options);
}

// With the pages mapped beforehand, the first pass differs from the second by the checksums alone.
absl::Status TimeChecksums(const Path& path) {
  KHOP_ASSIGN_OR_RETURN(const auto graph, StoredGraph::Open(path));
  constexpr size_t kPageBytes = 4096;
  size_t total = 0;
  for (int chunk = 0; chunk < graph->schema().chunks(); ++chunk) {
    const std::span<const std::byte> bytes = graph->chunk(chunk).file().bytes();
    for (size_t at = 0; at < bytes.size(); at += kPageBytes) {
      [[maybe_unused]] const volatile std::byte touched = bytes[at];
    }
    total += bytes.size();
  }
  std::array<double, 2> seconds{};
  for (double& pass : seconds) {
    const Clock::time_point start = Clock::now();
    KHOP_RETURN_IF_ERROR(graph->Verify());
    pass = Seconds(Clock::now() - start).count();
  }
  absl::PrintF("{\"bytes\": %d, \"first\": %g, \"later\": %g}\n", total, seconds[0], seconds[1]);
  return absl::OkStatus();
}

class Crowd {
 public:
  Crowd(Source servers, LoaderOptions options)
      : servers_(std::move(servers)), options_(std::move(options)) {}

  absl::Status Learn(const Path& graph) {
    KHOP_ASSIGN_OR_RETURN(const auto loader, NewLoader({.graph = graph}, options_));
    while (std::ssize(digests_) < loader->steps_per_epoch()) {
      KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
      digests_.push_back(DigestOf(*batch));
    }
    return absl::OkStatus();
  }

  void Run(int clients, Seconds duration) {
    std::vector<std::atomic<int64_t>> made(clients);
    std::latch warm(clients);
    std::vector<std::jthread> threads;
    threads.reserve(clients);
    for (int i = 0; i < clients; ++i) {
      threads.emplace_back([&, i](const std::stop_token& stop) {
        std::shared_ptr<std::latch> cold(&warm, [](std::latch* latch) { latch->count_down(); });
        const absl::Status status = Pull(i, std::move(cold), made[i], stop);
        if (status.ok()) return;
        ++failed_;
        absl::FPrintF(stderr, "%s\n", status.message());
      });
    }
    warm.wait();
    std::cout << "timing\n" << std::flush;
    for (std::atomic<int64_t>& count : made) count = 0;
    const Clock::time_point start = Clock::now();
    std::this_thread::sleep_for(duration);
    const std::vector<int64_t> counts(made.begin(), made.end());
    const Seconds elapsed = Clock::now() - start;
    for (std::jthread& thread : threads) thread.request_stop();
    threads.clear();
    std::cout << absl::StrFormat(R"({"seconds": %g, "batches": [%s], "wrong": %d, "failed": %d})",
                                 elapsed.count(), absl::StrJoin(counts, ", "), wrong_.load(),
                                 failed_.load())
              << '\n'
              << std::flush;
  }

 private:
  // Lets go of `cold` once it has warmed up, or has failed.
  absl::Status Pull(int index, std::shared_ptr<std::latch> cold, std::atomic<int64_t>& made,
                    const std::stop_token& stop) {
    LoaderOptions options = options_;
    options.first_batch = static_cast<int64_t>(Mix(index) % digests_.size());
    KHOP_ASSIGN_OR_RETURN(const auto loader, NewLoader(servers_, options));
    for (size_t number = options.first_batch; !stop.stop_requested(); ++number, ++made) {
      KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
      if (number == options.first_batch + kWarmUpBatches) cold.reset();
      if (DigestOf(*batch) != digests_[number % digests_.size()]) ++wrong_;
    }
    return absl::OkStatus();
  }

  const Source servers_;
  const LoaderOptions options_;
  // By step.
  std::vector<uint64_t> digests_;
  std::atomic<int64_t> wrong_ = 0;
  std::atomic<int> failed_ = 0;
};

absl::Status Drive(std::span<char*> words) {
  if (words.size() == 1) return TimeChecksums(words[0]);
  LoaderOptions options{.plan = {.columns = {{"features"}, {"id"}}},
                        .epochs = int64_t{1} << 30,
                        .repeat_first_epoch = true};
  int clients = 0;
  double seconds = 0;
  if (words.size() != 6 || !absl::SimpleAtoi(words[3], &options.schedule.global_batch_size) ||
      !absl::SimpleAtoi(words[4], &clients) || clients < 1 ||
      !absl::SimpleAtod(words[5], &seconds)) {
    return Invalid("usage: khop-load GRAPH [TRACKER FANOUT BATCH_SIZE CLIENTS SECONDS]");
  }
  KHOP_ASSIGN_OR_RETURN(options.plan.fanouts, ParseFanouts(words[2]));
  KHOP_ASSIGN_OR_RETURN(const LocalShards none, LocalShards::Parse("none"));
  Crowd crowd({.tracker = words[1], .local_shards = none, .cache_bytes = 0}, options);
  KHOP_RETURN_IF_ERROR(crowd.Learn(words[0]));
  crowd.Run(clients, Seconds(seconds));
  return absl::OkStatus();
}

}  // namespace
}  // namespace khop

int main(int argc, char** argv) {
  const absl::Status status = khop::Drive({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
