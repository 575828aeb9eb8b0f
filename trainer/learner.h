#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/batch.h"
#include "trainer/group.h"
#include "trainer/options.h"

namespace khop {

// Sums over seeds.
struct Tally {
  double loss = 0;
  double correct = 0;
  double seeds = 0;

  Tally& operator+=(const Tally& other) {
    *this = {loss + other.loss, correct + other.correct, seeds + other.seeds};
    return *this;
  }
};

// One rank's copy of the model and its optimiser. Batches are those of `GcnPlan`, and each is used
// up by the call that takes it. A method that uses the group must be called on every rank.
class Learner {
 public:
  // All three must outlive it. Uses the group, to start from rank 0's weights.
  static absl::StatusOr<std::unique_ptr<Learner>> Create(const TrainOptions& options,
                                                         const Schema& schema, Group& group);
  virtual ~Learner() = default;

  // Uses the group: the gradient, like the tally, is that of the whole global batch.
  virtual absl::StatusOr<Tally> ComputeGradient(Batch& batch) = 0;
  virtual absl::Status ApplyGradient() = 0;
  // Over this rank's seeds.
  virtual absl::StatusOr<Tally> Evaluate(Batch& batch) = 0;
  // A row for each seed.
  virtual absl::StatusOr<std::vector<float>> Logits(Batch& batch) = 0;

  // All parameters in one array.
  virtual std::vector<float> Weights() const = 0;
  virtual void SetWeights(const std::vector<float>& weights) = 0;
  virtual std::vector<float> Gradient() const = 0;

  // The content of a file that `torch.load` reads as a state dict.
  virtual absl::StatusOr<std::string> SerializeWeights() const = 0;
};

// The threads that each of LibTorch's operations may use in this process.
void SetComputeThreads(int threads);

}  // namespace khop
