// Prints what the commands keep to themselves, as JSON, for the Python tests to compare.
#include <array>
#include <nlohmann/json.hpp>

#include "cli/train_flags.h"
#include "graph/checksum.h"
#include "tests/cpp/batch_bytes.h"
#include "trainer/learner.h"
#include "trainer/split_loader.h"

namespace khop {
namespace {

struct ProbeFlags {
  Source source;
  TrainOptions training;
  Layout layout = Layout::kBlocks;
};

absl::StatusOr<nlohmann::json> Observe(std::string_view what, Batch& batch, Router& router,
                                       Learner& learner) {
  if (what == "digests") return Fingerprint(BytesOf(batch));
  const VertexSet& reached = batch.types.front();
  KHOP_ASSIGN_OR_RETURN(
      const auto ids,
      router.Read<int64_t>(router.schema().types.front().table, kIdColumn,
                           std::span(reached.vertices).first(reached.ends.front())));
  nlohmann::json step = {{"ids", std::vector(ids.begin(), ids.end())}};
  if (what == "logits") {
    KHOP_ASSIGN_OR_RETURN(const auto result, learner.Evaluate(batch.Attached<Minibatch>()));
    step["logits"] = result.outputs;
  } else {
    KHOP_ASSIGN_OR_RETURN(const auto result,
                          learner.ComputeGradient(batch.Attached<Minibatch>(), false));
    step["loss"] = result.tally.loss / result.tally.labelled;
    step["gradient"] = learner.Gradient();
  }
  return step;
}

// The weights never change, so that every step can be compared on its own. They go to the file
// --out.
absl::Status Probe(std::string_view what, const ProbeFlags& flags) {
  const TrainOptions& options = flags.training;
  KHOP_ASSIGN_OR_RETURN(const Ranks ranks, Ranks::FromEnvironment());
  KHOP_ASSIGN_OR_RETURN(const auto engine, Engine::Create(options.device, ranks));
  KHOP_ASSIGN_OR_RETURN(const auto group,
                        Group::Join(ranks, {}, flags.source.wait, engine->device()));
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  KHOP_ASSIGN_OR_RETURN(const Task task, Task::Of(client->schema()));
  Learner learner(options, client->schema(), task, *engine, *group);
  std::vector<float> weights = learner.parameters().Values();
  // Biases start at zero, where a misplaced one would not show.
  RandomStream random(0);
  for (float& weight : weights) weight += static_cast<float>(random.Unit() - 0.5) / 8;
  KHOP_RETURN_IF_ERROR(learner.parameters().SetValues(weights));
  if (!options.out.empty()) {
    KHOP_RETURN_IF_ERROR(WriteFile(options.out, learner.parameters().ToTorchFile()));
  }
  KHOP_ASSIGN_OR_RETURN(BlockMaker blocks,
                        BlockMaker::Create(client, options.model, *engine, *group));
  KHOP_ASSIGN_OR_RETURN(const Feeder feeder, Feeder::Create(client, options.model, task, {},
                                                            std::move(blocks), *engine));
  LoaderOptions loading =
      feeder.Options(options.fanouts, what == "logits" ? Mode::kEvaluation : Mode::kTraining);
  loading.plan.layout = flags.layout;
  loading.epochs = options.epochs;
  loading.threads = std::max(1, options.device.threads);
  if (what == "digests") {
    loading.finish = nullptr;
    for (ColumnRequest& column : loading.plan.columns) column.in_place = false;
  }
  KHOP_ASSIGN_OR_RETURN(const auto loader, OpenSplit(client, kTrainSplit, loading, options, ranks));
  Router router(client);
  nlohmann::json steps = nlohmann::json::array();
  while (true) {
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    if (batch == nullptr) break;
    KHOP_ASSIGN_OR_RETURN(steps.emplace_back(), Observe(what, *batch, router, learner));
  }
  KHOP_RETURN_IF_ERROR(group->Agree(absl::OkStatus(), "finishing"));
  Print(steps.dump());
  return absl::OkStatus();
}

}  // namespace
}  // namespace khop

int main(int argc, char** argv) try {
  CLI::App command;
  std::string what;
  khop::ProbeFlags flags;
  command.add_option("WHAT", what)->check(CLI::IsMember({"digests", "logits", "gradients"}));
  khop::AddSource(command, flags.source);
  khop::AddLayout(command, flags.layout);
  khop::AddTrainFlags(command, flags.training);
  command.parse(argc, argv);
  const absl::Status status = khop::Probe(what, flags);
  if (!status.ok()) khop::Tell(status.message());
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  khop::Tell(error.what());
  return 2;
}
