#include "trainer/evaluator.h"

#include <cmath>

#include "trainer/scorer.h"
#include "trainer/tensors.h"

namespace khop {

absl::StatusOr<std::optional<Metrics>> Evaluator::Run(Loader& loader) const {
  struct Outcome {
    Tally tally;
    double stops = 0;
  } outcome;
  absl::Status failure;
  Scorer scorer(task, metrics);
  for (int64_t step = 0; step < loader.steps_per_epoch(); ++step) {
    const absl::StatusOr<std::shared_ptr<Batch>> next = NextUnlessStopped(loader, stop);
    const std::shared_ptr<Batch> batch = next.value_or(nullptr);
    if (batch == nullptr) {
      failure = next.status();
      outcome.stops = 1;
      break;
    }
    KHOP_ASSIGN_OR_RETURN(Learner::Evaluation result,
                          learner.Evaluate(batch->Attached<Minibatch>()));
    target_scaling.Undo(result.outputs);
    outcome.tally += result.tally;
    if (AreFinite(result.outputs)) {
      scorer.Add(result.outputs, Feeder::LabelsOf(*batch));
    } else {
      outcome.tally.loss = std::nan("");
    }
  }
  KHOP_RETURN_IF_ERROR(group.SumFields(std::span(&outcome, 1), "evaluating"));
  if (outcome.stops > 0) return ExplainStop(failure, group);
  if (outcome.tally.labelled == 0) return std::nullopt;
  KHOP_ASSIGN_OR_RETURN(auto scores, scorer.Finish(group));
  return Metrics{outcome.tally.loss / outcome.tally.labelled, std::move(scores)};
}

}  // namespace khop
