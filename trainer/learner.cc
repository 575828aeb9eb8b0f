#include "trainer/learner.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <cmath>

#include "trainer/guard.h"

namespace khop {
namespace {

// The bucket's last values.
enum Tail : uint8_t { kLoss, kCorrect, kLabelled, kStop, kTailSize };

Tally ReadTally(std::span<const float> values) {
  return {values[kLoss], values[kCorrect], values[kLabelled]};
}

}  // namespace

Learner::Learner(const TrainOptions& options, const Schema& schema, const Task& task,
                 const Engine& engine, Group& group)
    : options_(options),
      task_(task),
      group_(group),
      model_(options.model,
             {std::ssize(options.fanouts), schema.VerticesOf(0).GetColumn(kFeaturesColumn).width,
              task.outputs},
             options.seed, engine, group) {
  const std::vector<at::Tensor>& trained = parameters().trained();
  for (const at::Tensor& parameter : trained) size_ += parameter.numel();
  bucket_ = at::zeros(size_ + kTailSize, engine.device());
  moments_ = at::zeros({2, size_}, engine.device());
  gradients_ = at::unflatten_dense_tensors(bucket_, trained);
  first_moments_ = at::unflatten_dense_tensors(moments_[0], trained);
  second_moments_ = at::unflatten_dense_tensors(moments_[1], trained);
  for (size_t i = 0; i < trained.size(); ++i) trained[i].mutable_grad() = gradients_[i];
}

// A vertex's loss is the mean over its targets, and one without a label adds nothing.
at::Tensor Learner::Score(const at::Tensor& outputs, const at::Tensor& labels) const {
  if (task_.kind == TaskKind::kSingleLabel) {
    const at::Tensor classes = labels.to(at::kLong);
    return at::stack({at::cross_entropy_loss(outputs, classes, {}, at::Reduction::Sum, kNoLabel),
                      outputs.detach().argmax(1).eq(classes).sum(at::kFloat),
                      classes.ne(kNoLabel).sum(at::kFloat)});
  }
  const at::Tensor known = labels.isnan().logical_not();
  const at::Tensor targets = labels.nan_to_num();
  const at::Tensor losses =
      task_.kind == TaskKind::kRegression
          ? (outputs - targets).square()
          : at::binary_cross_entropy_with_logits(outputs, targets, {}, {}, at::Reduction::None);
  return at::stack(
             {(losses * known).sum(), at::zeros({}, labels.options()), known.sum(at::kFloat)}) /
         static_cast<double>(task_.outputs);
}

absl::StatusOr<Learner::Step> Learner::ComputeGradient(const Minibatch& batch,
                                                       bool wishes_to_stop) {
  return Guard("computing a gradient", [&]() -> absl::StatusOr<Step> {
    bucket_.zero_();
    const at::Tensor tally =
        Score(model_.Forward(batch.blocks, batch.Input(), batch.id, Mode::kTraining), batch.labels);
    (tally[kLoss] / static_cast<double>(batch.global_size)).backward();
    const at::Tensor tail = bucket_.narrow(0, size_, kTailSize);
    tail.narrow(0, 0, kStop).copy_(tally.detach());
    tail[kStop].fill_(wishes_to_stop);
    KHOP_RETURN_IF_ERROR(group_.Sum(bucket_, "summing gradients"));
    // Adds 0, or NaN if any value of the gradient is not finite.
    tail[kLoss].add_(bucket_.sum() * 0);
    const std::vector<float> sums = ToVector(tail);
    return Step{ReadTally(sums), sums[kStop] > 0};
  });
}

absl::Status Learner::ApplyGradient(int64_t number) {
  // PyTorch's defaults.
  constexpr double kFirstDecay = 0.9;
  constexpr double kSecondDecay = 0.999;
  constexpr double kEpsilon = 1e-8;
  return Guard("updating the weights", [&] {
    const at::NoGradGuard no_gradient;
    const std::vector steps(gradients_.size(), at::full({}, number, bucket_.options()));
    at::_fused_adam_(parameters().trained(), gradients_, first_moments_, second_moments_, {}, steps,
                     options_.learning_rate, kFirstDecay, kSecondDecay, options_.weight_decay,
                     kEpsilon, /*amsgrad=*/false, /*maximize=*/false);
    model_.Commit();
    return absl::OkStatus();
  });
}

absl::StatusOr<Learner::Evaluation> Learner::Evaluate(const Minibatch& batch) {
  return Guard("evaluating", [&]() -> absl::StatusOr<Evaluation> {
    const at::NoGradGuard no_gradient;
    const at::Tensor outputs =
        model_.Forward(batch.blocks, batch.Input(), batch.id, Mode::kEvaluation);
    return Evaluation{ReadTally(ToVector(Score(outputs, batch.labels))), ToVector(outputs)};
  });
}

std::vector<float> Learner::Gradient() const { return ToVector(bucket_.narrow(0, 0, size_)); }

}  // namespace khop
