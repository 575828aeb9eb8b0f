#pragma once

#include <span>
#include <vector>

#include "trainer/feeder.h"
#include "trainer/models/model.h"
#include "trainer/run/results.h"

namespace khop {

// One rank's copy of the model and its optimiser. A method that uses the group must be called on
// every rank.
class Learner {
 public:
  struct Step {
    // Of the global batch. Its loss is not finite if the gradient is not.
    Tally tally;
    // Whether any rank wishes to stop.
    bool stop = false;
  };

  struct Evaluation {
    // Of this rank's seeds.
    Tally tally;
    // A row for each.
    std::vector<float> outputs;
  };

  // All but the schema must outlive it. Throws what LibTorch throws.
  Learner(const TrainOptions& options, const Schema& schema, const Task& task, const Engine& engine,
          Group& group);

  // Uses the group, and changes nothing that a checkpoint holds.
  absl::StatusOr<Step> ComputeGradient(const Minibatch& batch, bool wishes_to_stop);
  // `number` counts from 1.
  absl::Status ApplyGradient(int64_t number);
  absl::StatusOr<Evaluation> Evaluate(const Minibatch& batch);

  Parameters& parameters() { return model_.parameters(); }
  // Each has a value for each trained one, and Adam's moments two.
  std::vector<float> Gradient() const;
  std::vector<float> Moments() const { return ToVector(moments_); }
  absl::Status SetMoments(std::span<const float> values) {
    return CopyFromVector(values, {moments_});
  }

 private:
  // A `Tally` as a tensor, whose first value has a gradient.
  at::Tensor Score(const at::Tensor& outputs, const at::Tensor& labels) const;

  const TrainOptions& options_;
  const Task& task_;
  Group& group_;
  Model model_;
  int64_t size_ = 0;
  // The gradients are views of this, and the tally and the wish to stop follow them, so that a step
  // takes one all-reduce and no copy.
  at::Tensor bucket_;
  at::Tensor moments_;
  std::vector<at::Tensor> gradients_;
  std::vector<at::Tensor> first_moments_;
  std::vector<at::Tensor> second_moments_;
};

}  // namespace khop
