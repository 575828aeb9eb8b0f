#include "cli/command.h"

#include <glog/logging.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/mapping_faults.h"
#include "cli/typos.h"

namespace khop {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;

struct Listing {
  const char* name;
  const char* executable;
  const char* summary;
  const char* example;
};

constexpr auto kListings = std::to_array<Listing>({
    {"generate", "khop-import", "Write example tables with learnable labels",
     "khop generate tables --nodes 100000"},
    {"import", "khop-import", "Turn tables or arrays into a stored graph",
     "khop import --edges edges.csv --nodes nodes.csv --undirected --out graph"},
    {"info", "khop", "Describe a stored graph", "khop info graph --servers 4"},
    {"credentials", "khop", "Make the certificates and the token of a cluster",
     "khop credentials /shared/credentials"},
    {"tracker", "khop", "Run the RPC tracker", "khop tracker --listen 127.0.0.1:7000"},
    {"serve", "khop", "Serve one shard of a graph",
     "khop serve graph --shard 0/2 --tracker /shared/tracker"},
    {"train", "khop-train", "Train a model, alone or as one rank of many",
     "torchrun --nproc-per-node 2 --no-python khop train --graph graph --out run"},
    {"run", "khop", "Start a tracker, servers and trainers on this host",
     "khop run graph --servers 2 --trainers 2 --epochs 10"},
    {"predict", "khop-train", "Write a table of a trained model's predictions or embeddings",
     "khop predict --graph graph --run run --out predictions.csv"},
    {"sample", "khop", "Print the sampled neighbourhood of some vertices",
     "khop sample --graph graph --seeds 1,2,3 --fanout 15,10"},
    {"walk", "khop", "Print random walks from some vertices",
     "khop walk --graph graph --seeds 1,2,3 --length 10 --p 0.5 --q 2"},
    {"aggregate", "khop", "Print the sum, mean or extremes of neighbours' features",
     "khop aggregate --graph graph --seeds 1,2,3 --reduce mean"},
    {"bench", "khop", "Measure batches a second", "khop bench --graph graph --fanout 15,10,5"},
    {"stats", "khop", "Show each server's share and work", "khop stats --tracker /shared/tracker"},
});

// gRPC and c10d log failures, with stack traces, that khop reports in a line of its own. Their
// usual variables still turn the logs on.
void QuietenLibraries() {
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  setenv("TORCH_CPP_LOG_LEVEL", "FATAL", /*replace=*/0);
}

// glog has read its variables. Where none says otherwise, lines go to standard error at once.
absl::Status StartLogging() {
  const auto is_set = [](const char* variable) { return std::getenv(variable) != nullptr; };
  if (!is_set("GLOG_logtostderr") && FLAGS_log_dir.empty()) FLAGS_logtostderr = true;
  if (!is_set("GLOG_logbufsecs")) FLAGS_logbufsecs = 0;
  if (isatty(STDOUT_FILENO) == 0) FLAGS_colorlogtostdout = false;
  google::InitGoogleLogging("khop");
  if (FLAGS_logtostderr || FLAGS_log_dir.empty()) return absl::OkStatus();
  return Within(MakeFolders(FLAGS_log_dir), "GLOG_log_dir");
}

int Finish(const absl::Status& status) {
  if (!status.ok()) Tell(status.message());
  const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  if (status.ok() && !written) Tell("cannot write to standard output");
  return status.ok() && written ? 0 : kFailure;
}

int HandOver(const Listing& listing, char** argv) {
  const Path executable = SiblingExecutable(listing.executable);
  execv(executable.c_str(), argv);
  return Finish(SystemError(LastError(), "`khop ", listing.name, "` needs ", executable.native()));
}

}  // namespace

int RunCommandLine(int argc, char** argv, std::span<const Command> own) try {
  QuietenLibraries();
  ReportMappingFaults();
  CLI::App app("khop samples large graphs, across servers, for GNN training.", "khop");
  app.set_version_flag("--version", "khop " KHOP_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  khop run graph --servers 2 --trainers 2\n\n`khop COMMAND --help` has the flags "
      "and an example of each.");
  const std::string_view name = argc > 1 ? argv[1] : "";
  Action action;
  for (const Listing& listing : kListings) {
    CLI::App& command = *app.add_subcommand(listing.name, listing.summary);
    if (name != listing.name) continue;
    const auto found = std::ranges::find(own, name, &Command::name);
    if (found == own.end()) return HandOver(listing, argv);
    command.footer(absl::StrCat("Example:\n  ", listing.example));
    command.option_defaults()->always_capture_default();
    action = found->define(command);
  }
  try {
    app.parse(argc, argv);
    if (!action) throw CLI::ValidationError("name a command first");
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    // A mistyped flag comes first, since it is why a required one is missing.
    Tell(absl::StrCat(
        ExplainUnknownWord(app).value_or(std::string(absl::StripPrefix(error.what(), "khop: "))),
        " (see `khop ", action ? absl::StrCat(name, " ") : "", "--help`)"));
    return kWrongCall;
  }
  const absl::Status logging = StartLogging();
  return Finish(logging.ok() ? action() : logging);
} catch (const std::bad_alloc&) {
  return Finish(absl::ResourceExhaustedError("out of memory"));
} catch (const std::exception& error) {
  return Finish(absl::InternalError(error.what()));
}

Path SiblingExecutable(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

void Tell(std::string_view message) {
  const std::string line =
      absl::StrCat("khop: ", absl::StrReplaceAll(message, {{"\n", " "}, {"\x1b", "?"}}), "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void Print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void RejectUnlessOk(const absl::Status& status) {
  if (!status.ok()) throw CLI::ValidationError(std::string(status.message()));
}

}  // namespace khop
