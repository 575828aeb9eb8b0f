// Prints what the commands keep to themselves, as JSON, for the Python tests to compare.
#include <array>
#include <nlohmann/json.hpp>

#include "cli/flags.h"
#include "client/loader.h"
#include "graph/checksum.h"
#include "tests/cpp/batch_bytes.h"
#include "trainer/gcn_input.h"
#include "trainer/learner.h"

namespace khop {
namespace {

struct ProbeFlags {
  Source source;
  TrainOptions training;
  Layout layout = Layout::kBlocks;
};

absl::StatusOr<std::unique_ptr<Loader>> OpenLoader(const std::shared_ptr<const Client>& client,
                                                   const ProbeFlags& flags, const Ranks& ranks) {
  const TrainOptions& training = flags.training;
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfSplit(router, 0, kTrainSplit));
  Plan plan = GcnPlan(client->schema(), training.fanouts);
  plan.layout = flags.layout;
  plan.columns.push_back({.name = std::string(kIdColumn), .seeds_only = true});
  return Loader::Create(client, std::move(seeds),
                        {.plan = plan,
                         .schedule = {.global_batch_size = training.global_batch_size,
                                      .seed = training.seed,
                                      .rank = ranks.rank,
                                      .world_size = ranks.world_size},
                         .epochs = training.epochs,
                         .threads = std::max(1, training.threads)});
}

absl::StatusOr<nlohmann::json> Observe(std::string_view what, Batch& batch, Learner& learner) {
  if (what == "digests") return Fingerprint(BytesOf(batch));
  const std::span<const int64_t> ids = ValuesOf<int64_t>(batch.columns.back());
  nlohmann::json step = {{"ids", std::vector(ids.begin(), ids.end())},
                         {"weights", learner.Weights()}};
  if (what == "logits") {
    KHOP_ASSIGN_OR_RETURN(step["logits"], learner.Logits(batch));
  } else {
    KHOP_ASSIGN_OR_RETURN(const Tally tally, learner.ComputeGradient(batch));
    step["loss"] = tally.loss / tally.seeds;
    step["gradient"] = learner.Gradient();
  }
  return step;
}

// The weights never change, so that every step can be compared on its own.
absl::Status Probe(std::string_view what, const ProbeFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const Ranks ranks, Ranks::FromEnvironment());
  KHOP_ASSIGN_OR_RETURN(const auto group, Group::Join(ranks, {}, flags.source.wait));
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open(flags.source));
  KHOP_ASSIGN_OR_RETURN(const auto learner,
                        Learner::Create(flags.training, client->schema(), *group));
  std::vector<float> weights = learner->Weights();
  // Biases start at zero, where a misplaced one would not show.
  RandomStream random(0);
  for (float& weight : weights) weight += static_cast<float>(random.Unit() - 0.5) / 8;
  learner->SetWeights(weights);
  KHOP_ASSIGN_OR_RETURN(const auto loader, OpenLoader(client, flags, ranks));
  nlohmann::json steps = nlohmann::json::array();
  while (true) {
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    if (batch == nullptr) break;
    KHOP_ASSIGN_OR_RETURN(steps.emplace_back(), Observe(what, *batch, *learner));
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
