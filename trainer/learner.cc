#include "trainer/learner.h"

#include <ATen/Parallel.h>
#include <torch/csrc/jit/serialization/export.h>
#include <torch/csrc/jit/serialization/pickler.h>
#include <torch/optim/adam.h>

#include "trainer/gcn.h"
#include "trainer/guard.h"

namespace khop {
namespace {

std::vector<float> ToVector(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

std::vector<at::Tensor> ValuesOf(const Gcn& model) {
  std::vector<at::Tensor> values;
  for (const Gcn::Parameter& parameter : model.parameters()) values.push_back(parameter.value);
  return values;
}

// As `pickle_save` writes it, less the type tags that `torch.load` refuses by default.
std::string TorchFile(const c10::IValue& value) {
  std::string pickle;
  torch::jit::Pickler pickler([&](const char* data, size_t size) { pickle.append(data, size); },
                              nullptr, nullptr, nullptr, nullptr, /*tag_aggregates=*/false);
  pickler.protocol();
  pickler.pushIValue(value);
  pickler.stop();
  std::string file;
  caffe2::serialize::PyTorchStreamWriter writer([&](const void* data, size_t size) {
    file.append(static_cast<const char*>(data), size);
    return size;
  });
  torch::jit::writeArchiveAndTensors("data", pickle.data(), pickle.size(), pickler.tensorData(),
                                     writer);
  writer.writeEndOfFile();
  return file;
}

class GcnLearner final : public Learner {
 public:
  GcnLearner(const TrainOptions& options, const Schema& schema, Group& group)
      : schema_(schema),
        group_(group),
        model_(options, schema.VerticesOf(0).GetColumn(kFeaturesColumn).width,
               std::ssize(schema.types.front().classes)),
        parameters_(ValuesOf(model_)),
        optimizer_(
            parameters_,
            torch::optim::AdamOptions(options.learning_rate).weight_decay(options.weight_decay)) {
    for (const at::Tensor& parameter : parameters_) size_ += parameter.numel();
    bucket_ = at::zeros(size_ + kTallySize, at::kFloat);
    const std::vector<at::Tensor> gradients = Unflatten(bucket_);
    for (size_t i = 0; i < parameters_.size(); ++i) parameters_[i].mutable_grad() = gradients[i];
  }

  absl::Status AdoptRankZero() {
    at::Tensor weights = FlatWeights();
    KHOP_RETURN_IF_ERROR(group_.CopyFromRankZero(weights, "sharing the first weights"));
    SetWeights(ToVector(weights));
    return absl::OkStatus();
  }

  absl::StatusOr<Tally> ComputeGradient(Batch& batch) override {
    return Guard("computing a gradient", [&]() -> absl::StatusOr<Tally> {
      bucket_.zero_();
      const auto [loss, correct, labelled] = Score(batch, Mode::kTraining);
      (loss / static_cast<double>(batch.global_size)).backward();
      bucket_[size_] = loss.detach();
      bucket_[size_ + 1] = correct;
      bucket_[size_ + 2] = labelled;
      KHOP_RETURN_IF_ERROR(group_.Sum(bucket_, "summing gradients"));
      const float* const sums = bucket_.const_data_ptr<float>() + size_;
      return Tally{sums[0], sums[1], sums[2]};
    });
  }

  absl::Status ApplyGradient() override {
    return Guard("updating the weights", [&] {
      optimizer_.step();
      return absl::OkStatus();
    });
  }

  absl::StatusOr<Tally> Evaluate(Batch& batch) override {
    return Guard("evaluating", [&]() -> absl::StatusOr<Tally> {
      const at::NoGradGuard no_gradient;
      const auto [loss, correct, labelled] = Score(batch, Mode::kEvaluation);
      return Tally{loss.item<double>(), correct.item<double>(), labelled.item<double>()};
    });
  }

  absl::StatusOr<std::vector<float>> Logits(Batch& batch) override {
    return Guard("predicting", [&]() -> absl::StatusOr<std::vector<float>> {
      const at::NoGradGuard no_gradient;
      input_.Read(schema_, batch);
      return ToVector(model_.Forward(input_, Mode::kEvaluation));
    });
  }

  std::vector<float> Weights() const override { return ToVector(FlatWeights()); }
  std::vector<float> Gradient() const override { return ToVector(bucket_.narrow(0, 0, size_)); }

  void SetWeights(const std::vector<float>& weights) override {
    const at::NoGradGuard no_gradient;
    const std::vector<at::Tensor> values = Unflatten(at::tensor(weights));
    for (size_t i = 0; i < parameters_.size(); ++i) parameters_[i].copy_(values[i]);
  }

  absl::StatusOr<std::string> SerializeWeights() const override {
    return Guard("saving the weights", [&]() -> absl::StatusOr<std::string> {
      c10::Dict<std::string, at::Tensor> state;
      for (const auto& [name, value] : model_.parameters()) state.insert(name, value.detach());
      return TorchFile(state);
    });
  }

 private:
  static constexpr int64_t kTallySize = 3;

  // Over the seeds that have a label: the summed loss, the right answers, and their number.
  std::array<at::Tensor, 3> Score(Batch& batch, Mode mode) {
    input_.Read(schema_, batch);
    const at::Tensor logits = model_.Forward(input_, mode);
    const at::Tensor labels =
        at::tensor(at::ArrayRef(input_.labels().data(), input_.labels().size())).to(at::kLong);
    return {at::cross_entropy_loss(logits, labels, {}, at::Reduction::Sum, kNoLabel),
            logits.argmax(1).eq(labels).sum(), labels.ne(kNoLabel).sum()};
  }

  at::Tensor FlatWeights() const {
    const at::NoGradGuard no_gradient;
    return at::flatten_dense_tensors(parameters_);
  }

  std::vector<at::Tensor> Unflatten(const at::Tensor& flat) const {
    return at::unflatten_dense_tensors(flat, parameters_);
  }

  const Schema& schema_;
  Group& group_;
  Gcn model_;
  GcnInput input_;
  std::vector<at::Tensor> parameters_;
  torch::optim::Adam optimizer_;
  int64_t size_ = 0;
  // The parameters' gradients are views of this, and the tally follows them, so that a step takes
  // one all-reduce and no copy.
  at::Tensor bucket_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Learner>> Learner::Create(const TrainOptions& options,
                                                         const Schema& schema, Group& group) {
  KHOP_RETURN_IF_ERROR(CheckTrainable(schema));
  return Guard("building the model", [&]() -> absl::StatusOr<std::unique_ptr<Learner>> {
    auto learner = std::make_unique<GcnLearner>(options, schema, group);
    KHOP_RETURN_IF_ERROR(learner->AdoptRankZero());
    return learner;
  });
}

void SetComputeThreads(int threads) { at::set_num_threads(threads); }

}  // namespace khop
