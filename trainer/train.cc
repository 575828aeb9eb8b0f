#include "trainer/train.h"

#include <openssl/sha.h>

#include <array>
#include <cmath>

#include "absl/strings/escaping.h"
#include "base/resources.h"
#include "client/loader.h"
#include "trainer/gcn_input.h"
#include "trainer/learner.h"

namespace khop {
namespace {

Metrics MeanOf(const Tally& tally) {
  return {tally.loss / tally.seeds, tally.correct / tally.seeds};
}

std::string Sha256(const std::vector<float>& values) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(values.data()), values.size() * sizeof(float),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

absl::Status CheckAlike(std::span<const std::string> by_rank, std::string_view fault,
                        std::string_view remedy) {
  for (size_t rank = 1; rank < by_rank.size(); ++rank) {
    if (by_rank[rank] == by_rank.front()) continue;
    return Refused("ranks 0 and ", rank, " ", fault, " (", by_rank.front(), " and ", by_rank[rank],
                   "); ", remedy);
  }
  return absl::OkStatus();
}

class Training {
 public:
  Training(const TrainOptions& options, std::shared_ptr<const Client> client, Group& group,
           const TrainObserver& observer)
      : options_(options),
        client_(std::move(client)),
        group_(group),
        observer_(observer),
        threads_(options.threads > 0
                     ? options.threads
                     : std::max(1, AvailableCores() / group.ranks().local_world_size)) {}

  absl::StatusOr<TrainResult> Run() {
    KHOP_RETURN_IF_ERROR(Prepare());
    KHOP_RETURN_IF_ERROR(RunEpochs());
    const std::string digest = Sha256(learner_->Weights());
    learner_->SetWeights(best_weights_);
    KHOP_ASSIGN_OR_RETURN(const auto test, OpenEvaluation(kTestSplit, 1));
    KHOP_ASSIGN_OR_RETURN(result_.test, Evaluate(test.get()));
    KHOP_ASSIGN_OR_RETURN(result_.weights_sha256, group_.Exchange(digest, "comparing weights"));
    KHOP_RETURN_IF_ERROR(CheckAlike(result_.weights_sha256, "ended with different weights",
                                    "run all ranks with one build of khop, on like CPUs"));
    if (group_.ranks().rank == 0) {
      KHOP_ASSIGN_OR_RETURN(const std::string weights, learner_->SerializeWeights());
      KHOP_RETURN_IF_ERROR(SaveRun(options_, result_, weights));
    }
    return result_;
  }

 private:
  absl::Status Prepare() {
    result_.fingerprint = client_->schema().fingerprint;
    KHOP_ASSIGN_OR_RETURN(const auto graphs,
                          group_.Exchange(result_.fingerprint, "comparing graphs"));
    KHOP_RETURN_IF_ERROR(
        CheckAlike(graphs, "read different graphs", "give all ranks the same one"));
    SetComputeThreads(threads_);
    KHOP_ASSIGN_OR_RETURN(learner_, Learner::Create(options_, client_->schema(), group_));
    absl::StatusOr<Path> folder = Path();
    if (group_.ranks().rank == 0) folder = MakeRunFolder(options_);
    KHOP_RETURN_IF_ERROR(group_.Agree(folder.status(), "preparing the run's folder"));
    result_.folder = folder.value_or("");
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Loader>> OpenLoader(std::string_view split,
                                                     LoaderOptions loading) {
    Router router(client_);
    KHOP_ASSIGN_OR_RETURN(Seeds seeds, Seeds::OfSplit(router, 0, split));
    loading.schedule = {.global_batch_size = options_.global_batch_size,
                        .seed = options_.seed,
                        .rank = group_.ranks().rank,
                        .world_size = group_.ranks().world_size};
    loading.schedule.shuffle = split == kTrainSplit;
    // A batch takes far less time to load than to learn from.
    loading.threads = (threads_ + 3) / 4;
    return Loader::Create(client_, std::move(seeds), std::move(loading));
  }

  // Null if there is nothing to evaluate.
  absl::StatusOr<std::unique_ptr<Loader>> OpenEvaluation(std::string_view split, int64_t times) {
    const Schema& schema = client_->schema();
    if (!options_.evaluate || schema.SplitSize(split, schema.all_chunks()) == 0) return nullptr;
    const auto& fanouts = options_.eval_fanouts.empty() ? options_.fanouts : options_.eval_fanouts;
    return OpenLoader(
        split, {.plan = GcnPlan(schema, fanouts), .epochs = times, .repeat_first_epoch = true});
  }

  bool OutOfSteps() const { return options_.max_steps > 0 && result_.steps == options_.max_steps; }

  absl::Status RunEpochs() {
    KHOP_ASSIGN_OR_RETURN(
        const auto train,
        OpenLoader(kTrainSplit, {.plan = GcnPlan(client_->schema(), options_.fanouts),
                                 .epochs = options_.epochs,
                                 .max_batches = options_.max_steps}));
    const int64_t epochs =
        options_.max_steps == 0
            ? options_.epochs
            : std::min(options_.epochs, (options_.max_steps - 1) / train->steps_per_epoch() + 1);
    KHOP_ASSIGN_OR_RETURN(const auto validation, OpenEvaluation(kValidationSplit, epochs));
    Seconds training_time{0};
    for (int64_t epoch = 1; epoch <= epochs; ++epoch) {
      const Clock::time_point start = Clock::now();
      EpochReport report{.epoch = epoch};
      KHOP_ASSIGN_OR_RETURN(report.train, TrainEpoch(epoch, *train));
      training_time += Clock::now() - start;
      KHOP_ASSIGN_OR_RETURN(report.validation, Evaluate(validation.get()));
      report.seconds = Seconds(Clock::now() - start).count();
      Record(report);
    }
    result_.seconds_per_step = training_time.count() / static_cast<double>(result_.steps);
    return absl::OkStatus();
  }

  absl::StatusOr<Metrics> TrainEpoch(int64_t epoch, Loader& loader) {
    Tally total;
    for (int64_t step = 1; step <= loader.steps_per_epoch() && !OutOfSteps(); ++step) {
      KHOP_ASSIGN_OR_RETURN(const auto batch, loader.Next());
      KHOP_ASSIGN_OR_RETURN(const Tally tally, learner_->ComputeGradient(*batch));
      if (!std::isfinite(tally.loss)) {
        return Refused("the loss is not finite in step ", step, " of epoch ", epoch,
                       "; lower --lr, or pass --normalize-features");
      }
      KHOP_RETURN_IF_ERROR(learner_->ApplyGradient());
      total += tally;
      ++result_.steps;
      if (observer_.on_step) observer_.on_step(epoch, step, loader.steps_per_epoch());
    }
    if (total.seeds == 0) return Refused("none of the training vertices has a label");
    return MeanOf(total);
  }

  absl::StatusOr<std::optional<Metrics>> Evaluate(Loader* loader) {
    if (loader == nullptr) return std::nullopt;
    Tally own;
    for (int64_t step = 0; step < loader->steps_per_epoch(); ++step) {
      KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
      KHOP_ASSIGN_OR_RETURN(const Tally tally, learner_->Evaluate(*batch));
      own += tally;
    }
    std::array sums = {own.loss, own.correct, own.seeds};
    KHOP_RETURN_IF_ERROR(group_.Sum(sums, "evaluating"));
    if (sums[2] == 0) return std::nullopt;
    return MeanOf({sums[0], sums[1], sums[2]});
  }

  void Record(const EpochReport& report) {
    result_.final_train_loss = report.train.loss;
    if (!report.validation || !result_.validation ||
        report.validation->accuracy > result_.validation->accuracy) {
      result_.best_epoch = report.epoch;
      result_.validation = report.validation;
      best_weights_ = learner_->Weights();
    }
    if (observer_.on_epoch) observer_.on_epoch(report);
  }

  const TrainOptions& options_;
  std::shared_ptr<const Client> client_;
  Group& group_;
  const TrainObserver& observer_;
  int threads_;
  std::unique_ptr<Learner> learner_;
  std::vector<float> best_weights_;
  TrainResult result_;
};

}  // namespace

absl::StatusOr<TrainResult> Train(const TrainOptions& options, std::shared_ptr<const Client> client,
                                  Group& group, const TrainObserver& observer) {
  KHOP_RETURN_IF_ERROR(options.Validate());
  KHOP_RETURN_IF_ERROR(CheckDevice(options.device));
  return Training(options, std::move(client), group, observer).Run();
}

}  // namespace khop
