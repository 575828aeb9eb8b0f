#include "trainer/train.h"

#include <cmath>
#include <limits>

#include "absl/time/clock.h"
#include "trainer/evaluator.h"
#include "trainer/guard.h"
#include "trainer/labels.h"
#include "trainer/run/keeper.h"
#include "trainer/run/saved_run.h"
#include "trainer/tensors.h"

namespace khop {
namespace {

class Training {
 public:
  Training(const TrainOptions& options, std::shared_ptr<const Client> client, const Engine& engine,
           Group& group, TrainObserver& observer, const StopRequest& stop)
      : options_(options),
        client_(std::move(client)),
        schema_(client_->schema()),
        engine_(engine),
        group_(group),
        observer_(observer),
        stop_(stop),
        keeper_(options) {}

  absl::StatusOr<TrainResult> Run() {
    KHOP_RETURN_IF_ERROR(Prepare());
    absl::StatusOr<TrainResult> result = RunToTheEnd();
    if (result.ok()) return result;
    KHOP_RETURN_IF_ERROR(SaveWhatIsLeft());
    if (keeper_.folder().empty() || keeper_.saved_steps() == 0) return result;
    const std::string folder = keeper_.folder();
    return absl::Status(
        result.status().code(),
        absl::StrCat(result.status().message(), "; the checkpoint of step ", keeper_.saved_steps(),
                     " is in ", folder, is_sound_ ? ", for --resume" : ""));
  }

 private:
  // For what reads the graph, which can fail on one rank alone.
  template <typename T>
  absl::StatusOr<T> OnAllRanks(absl::StatusOr<T> own) {
    KHOP_RETURN_IF_ERROR(group_.Agree(own.status(), "reading the graph"));
    return own;
  }

  absl::Status Prepare() {
    KHOP_RETURN_IF_ERROR(
        group_
            .CheckAlike(schema_.fingerprint, "read different graphs", "give all ranks the same one")
            .status());
    KHOP_RETURN_IF_ERROR(CheckTrainable(schema_, options_));
    KHOP_ASSIGN_OR_RETURN(task_, SurveyTask(client_, group_));
    KHOP_ASSIGN_OR_RETURN(metrics_, task_.ChooseMetrics(options_.metric));
    const auto remark = [&](std::string_view line) { observer_.OnRemark(line); };
    if (const std::string line = engine_.Remark(); !line.empty()) remark(line);
    KHOP_ASSIGN_OR_RETURN(state_, keeper_.Open(schema_.fingerprint, group_));
    KHOP_ASSIGN_OR_RETURN(BlockMaker blocks,
                          BlockMaker::Create(client_, options_.model, engine_, group_));
    learner_.emplace(options_, schema_, task_, engine_, group_);
    if (learner_->parameters().Values().size() > Checkpoint::kMaxWeights) {
      return Refused("the model has over ", Checkpoint::kMaxWeights, " weights; lower --hidden");
    }
    if (state_.steps == 0) {
      KHOP_ASSIGN_OR_RETURN(state_.scaling, FitScaling(client_, options_, task_, group_, remark));
    } else {
      KHOP_RETURN_IF_ERROR(learner_->parameters().SetValues(state_.weights));
      KHOP_RETURN_IF_ERROR(learner_->SetMoments(state_.moments));
    }
    const ModelOptions& model = options_.model;
    if (!state_.scaling.features.empty() && model.architecture == Architecture::kGcn &&
        !model.residual) {
      remark(
          "a GCN blends a vertex's features with its neighbours'; on tables, --model sage or "
          "--residual often does far better");
    }
    KHOP_ASSIGN_OR_RETURN(Feeder feeder,
                          OnAllRanks(Feeder::Create(client_, options_.model, task_, state_.scaling,
                                                    std::move(blocks), engine_)));
    feeder_.emplace(std::move(feeder));
    KHOP_RETURN_IF_ERROR(PlanSteps());
    if (state_.steps > 0) remark(absl::StrCat("resuming after step ", state_.steps));
    return keeper_.Begin(state_.history);
  }

  absl::Status PlanSteps() {
    steps_per_epoch_ = Schedule{options_.global_batch_size}.StepsPerEpoch(
        schema_.SplitSize(kTrainSplit, schema_.all_chunks()));
    const int64_t most_epochs = std::numeric_limits<int64_t>::max() / steps_per_epoch_;
    last_step_ = std::min(options_.epochs, most_epochs) * steps_per_epoch_;
    if (options_.max_steps > 0) last_step_ = std::min(last_step_, options_.max_steps);
    if (state_.steps <= last_step_) return absl::OkStatus();
    return Refused("cannot resume ", options_.out.native(), ": it has taken ", state_.steps,
                   " steps, and --epochs and --max-steps allow ", last_step_);
  }

  // Null if there is nothing to evaluate.
  absl::StatusOr<std::unique_ptr<Loader>> OpenEvaluation(std::string_view split, int64_t times) {
    if (!options_.evaluate || schema_.SplitSize(split, schema_.all_chunks()) == 0) return nullptr;
    LoaderOptions loading =
        feeder_->Options(options_.eval_fanouts.empty() ? options_.fanouts : options_.eval_fanouts,
                         Mode::kEvaluation);
    loading.epochs = times;
    loading.repeat_first_epoch = true;
    return OnAllRanks(OpenSplit(client_, split, std::move(loading), options_, group_.ranks()));
  }

  absl::StatusOr<std::optional<Metrics>> Evaluate(Loader* loader) {
    if (loader == nullptr) return std::nullopt;
    const Evaluator evaluator{task_, metrics_, state_.scaling.targets, *learner_, group_, stop_};
    KHOP_ASSIGN_OR_RETURN(std::optional<Metrics> metrics, evaluator.Run(*loader));
    if (metrics && !std::isfinite(metrics->loss)) return Diverged("when evaluating");
    return metrics;
  }

  absl::Status Diverged(std::string_view when) {
    is_sound_ = false;
    const bool is_raw = state_.scaling.features.empty();
    return Refused("the loss is not finite ", when, "; lower --lr",
                   is_raw ? ", or pass --standardize on" : "");
  }

  absl::Status Capture() {
    std::vector<float> weights = learner_->parameters().Values();
    if (!AreFinite(weights)) return Diverged(absl::StrCat("after step ", state_.steps));
    state_.weights = std::move(weights);
    state_.moments = learner_->Moments();
    return absl::OkStatus();
  }

  absl::Status Save() {
    KHOP_RETURN_IF_ERROR(Capture());
    return keeper_.Save(state_);
  }

  // After a failure: the learner as it is, or else as it was when last validated.
  absl::Status SaveWhatIsLeft() {
    if (is_sound_) return keeper_.IsBehind(state_.steps) ? Save() : absl::OkStatus();
    if (state_.history.empty()) return absl::OkStatus();
    const EpochReport& last = state_.history.back();
    if (!last.validation || !keeper_.IsBehind(last.steps)) return absl::OkStatus();
    state_.steps = last.steps;
    state_.tally = {};
    state_.times = {};
    return keeper_.Save(state_);
  }

  // The last step's weights have no next step to show that they are sound.
  absl::Status Prove(const Minibatch& batch) {
    KHOP_ASSIGN_OR_RETURN(Learner::Evaluation result, learner_->Evaluate(batch));
    KHOP_RETURN_IF_ERROR(group_.SumFields(std::span(&result.tally, 1), "checking the last step"));
    return std::isfinite(result.tally.loss) ? absl::OkStatus() : Diverged("after the last step");
  }

  const EpochReport& Best() const { return BestOf(state_.history, metrics_.front()); }
  bool IsOutOfPatience() const {
    return options_.patience > 0 && !state_.history.empty() &&
           std::ssize(state_.history) - Best().epoch >= options_.patience;
  }

  absl::Status RunEpochs() {
    LoaderOptions loading = feeder_->Options(options_.fanouts, Mode::kTraining);
    loading.epochs = (last_step_ - 1) / steps_per_epoch_ + 1;
    loading.first_batch = state_.steps;
    loading.max_batches = last_step_;
    KHOP_ASSIGN_OR_RETURN(const auto train, OnAllRanks(OpenSplit(client_, kTrainSplit, loading,
                                                                 options_, group_.ranks())));
    KHOP_ASSIGN_OR_RETURN(
        const auto validation,
        OpenEvaluation(kValidationSplit, loading.epochs - std::ssize(state_.history)));
    while (state_.history.size() < loading.epochs && !IsOutOfPatience()) {
      const int64_t epoch = std::ssize(state_.history) + 1;
      const int64_t end = std::min(last_step_, epoch * steps_per_epoch_);
      while (state_.steps < end) KHOP_RETURN_IF_ERROR(Step(epoch, *train));
      if (end == epoch * steps_per_epoch_) {
        KHOP_RETURN_IF_ERROR(EndEpoch(epoch, validation.get()));
        continue;
      }
      // A longer run would not validate here, so the checkpoint must not know of it.
      KHOP_RETURN_IF_ERROR(Save());
      return EndEpoch(epoch, validation.get());
    }
    return Save();
  }

  absl::Status Step(int64_t epoch, Loader& loader) {
    const Clock::time_point start = Clock::now();
    // A rank without a batch still takes the step, so that all stop at one place, and know why.
    const absl::StatusOr<std::shared_ptr<Batch>> next = NextUnlessStopped(loader, stop_);
    std::shared_ptr<Batch> batch = next.value_or(nullptr);
    const bool wishes_to_stop = batch == nullptr;
    if (wishes_to_stop) {
      KHOP_ASSIGN_OR_RETURN(batch, feeder_->EmptyBatch(options_.fanouts));
    }
    const Clock::time_point loaded = Clock::now();
    const Seconds synchronized_before = group_.time_spent();
    KHOP_ASSIGN_OR_RETURN(const Learner::Step step,
                          learner_->ComputeGradient(batch->Attached<Minibatch>(), wishes_to_stop));
    const int64_t number = state_.steps % steps_per_epoch_ + 1;
    if (!std::isfinite(step.tally.loss) && (!step.stop || step.tally.labelled > 0)) {
      return Diverged(absl::StrCat("in step ", number, " of epoch ", epoch));
    }
    if (step.stop) return ExplainStop(next.status(), group_);
    // These weights have just given a finite loss, which the next ones may not.
    if (keeper_.IsDue(state_.steps)) KHOP_RETURN_IF_ERROR(Save());
    is_sound_ = false;
    KHOP_RETURN_IF_ERROR(learner_->ApplyGradient(++state_.steps));
    is_sound_ = true;
    state_.tally += step.tally;
    const Seconds synchronizing = group_.time_spent() - synchronized_before;
    state_.times.waiting += Seconds(loaded - start).count();
    state_.times.synchronizing += synchronizing.count();
    state_.times.computing += Seconds(Clock::now() - loaded - synchronizing).count();
    observer_.OnStep(epoch, number, steps_per_epoch_);
    return state_.steps == last_step_ ? Prove(batch->Attached<Minibatch>()) : absl::OkStatus();
  }

  absl::Status EndEpoch(int64_t epoch, Loader* validation) {
    const Tally& tally = state_.tally;
    const double labelled = tally.labelled > 0 ? tally.labelled : 1;
    const Clock::time_point start = Clock::now();
    const double ranks = group_.ranks().world_size;
    const StepTimes& own = state_.times;
    EpochReport report{
        .epoch = epoch,
        .steps = state_.steps,
        .train = {tally.loss / labelled},
        .times = {own.waiting / ranks, own.computing / ranks, own.synchronizing / ranks}};
    if (task_.kind == TaskKind::kSingleLabel) {
      report.train.scores[Metric::kAccuracy] = tally.correct / labelled;
    }
    KHOP_RETURN_IF_ERROR(group_.SumFields(std::span(&report.times, 1), "ending an epoch"));
    KHOP_ASSIGN_OR_RETURN(report.validation, Evaluate(validation));
    report.seconds = report.times.total() + Seconds(Clock::now() - start).count();
    report.wall_time = absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch());
    if (epoch == 1 && report.validation && !report.validation->scores.contains(metrics_.front())) {
      observer_.OnRemark(absl::StrCat("the labels of the val split do not define ",
                                      Spell(metrics_.front()),
                                      ", so its loss chooses the best epoch"));
    }
    if (report.validation) KHOP_RETURN_IF_ERROR(Capture());
    state_.history.push_back(report);
    state_.tally = {};
    state_.times = {};
    if (Best().epoch == epoch) state_.best_weights = learner_->parameters().Values();
    observer_.OnEpoch(report);
    return keeper_.Log(report);
  }

  TrainResult Summarize() const {
    double seconds = 0;
    for (const EpochReport& report : state_.history) seconds += report.times.total();
    return {.folder = keeper_.folder(),
            .metric = metrics_.front(),
            .best_epoch = Best().epoch,
            .validation = Best().validation,
            .final_train_loss = state_.history.back().train.loss,
            .epochs = std::ssize(state_.history),
            .stopped_early = state_.steps < last_step_,
            .steps = state_.steps,
            .seconds_per_step = seconds / static_cast<double>(state_.history.back().steps)};
  }

  absl::StatusOr<TrainResult> RunToTheEnd() {
    KHOP_RETURN_IF_ERROR(RunEpochs());
    TrainResult result = Summarize();
    KHOP_RETURN_IF_ERROR(learner_->parameters().SetValues(state_.best_weights));
    KHOP_ASSIGN_OR_RETURN(const auto test, OpenEvaluation(kTestSplit, 1));
    KHOP_ASSIGN_OR_RETURN(result.test, Evaluate(test.get()));
    const std::string digest = Sha256({reinterpret_cast<const char*>(state_.weights.data()),
                                       state_.weights.size() * sizeof(float)});
    KHOP_ASSIGN_OR_RETURN(result.weights_sha256,
                          group_.CheckAlike(digest, "ended with different weights",
                                            "run all ranks with one build of khop, on like CPUs"));
    KHOP_ASSIGN_OR_RETURN(result.clients,
                          group_.Exchange(client_->stats().ToJson(), "ending the run"));
    if (result.folder.empty()) return result;
    const SavedModel model{.features = schema_.VerticesOf(0).GetColumn(kFeaturesColumn).width,
                           .feature_names = schema_.types.front().feature_names,
                           .task = task_,
                           .scaling = state_.scaling,
                           .fingerprint = schema_.fingerprint,
                           .weights = learner_->parameters().ToTorchFile()};
    KHOP_RETURN_IF_ERROR(SaveRun(model, options_.SharedSettings(), result));
    return result;
  }

  const TrainOptions& options_;
  std::shared_ptr<const Client> client_;
  const Schema& schema_;
  const Engine& engine_;
  Group& group_;
  TrainObserver& observer_;
  const StopRequest& stop_;
  RunKeeper keeper_;
  Task task_;
  std::vector<Metric> metrics_;
  std::optional<Learner> learner_;
  std::optional<Feeder> feeder_;
  int64_t steps_per_epoch_ = 0;
  int64_t last_step_ = 0;
  // Its weights and moments are those of the last `Capture`.
  Checkpoint state_;
  // Whether the learner is worth a checkpoint.
  bool is_sound_ = true;
};

}  // namespace

absl::StatusOr<TrainResult> Train(const TrainOptions& options, std::shared_ptr<const Client> client,
                                  const Engine& engine, Group& group, TrainObserver& observer,
                                  const StopRequest& stop) {
  KHOP_RETURN_IF_ERROR(options.Validate());
  return Guard("training", [&] {
    return Training(options, std::move(client), engine, group, observer, stop).Run();
  });
}

}  // namespace khop
