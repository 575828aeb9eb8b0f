#include "trainer/models/norms.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <stdexcept>

namespace khop {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// PyTorch's defaults.
constexpr double kEpsilon = 1e-5;
constexpr double kMomentum = 0.1;

class LayerNorm final : public Normalization {
 public:
  LayerNorm(const std::string& prefix, int64_t width, Parameters& parameters)
      : weight_(parameters.AddConstant(prefix + "weight", width, 1)),
        bias_(parameters.AddConstant(prefix + "bias", width, 0)) {}

  at::Tensor Apply(const at::Tensor& values, Mode /*mode*/) override {
    return at::layer_norm(values, weight_.sizes(), weight_, bias_, kEpsilon);
  }

 private:
  at::Tensor weight_;
  at::Tensor bias_;
};

// Of each column, over the rows of all ranks.
struct Moments : torch::CustomClassHolder {
  explicit Moments(Group& ranks) : group(ranks) {}

  at::Tensor Sum(at::Tensor values) const {
    const absl::Status status = group.Sum(values, "synchronising a batch norm");
    if (!status.ok()) throw std::runtime_error(std::string(status.message()));
    return values;
  }

  void Measure(const at::Tensor& values) {
    const auto own_rows = static_cast<double>(values.size(0));
    at::Tensor sums = at::zeros({3, values.size(1)}, values.options().dtype(at::kDouble));
    if (own_rows > 0) {
      const auto [own_mean, own_variance] = at::batch_norm_update_stats(values, {}, {}, 0);
      const at::Tensor first = own_mean.to(at::kDouble);
      sums = at::stack({at::ones_like(first), first, first.square() + own_variance}) * own_rows;
    }
    sums = Sum(sums);
    const at::Tensor exact_mean = sums[1] / sums[0];
    rows = sums[0].to(at::kFloat);
    mean = exact_mean.to(at::kFloat);
    variance = (sums[2] / sums[0] - exact_mean.square()).clamp_min(0).to(at::kFloat);
  }

  Group& group;
  at::Tensor rows;
  at::Tensor mean;
  at::Tensor variance;
};

at::Tensor Normalize(const at::Tensor& values, const at::Tensor& weight, const at::Tensor& bias,
                     const at::Tensor& mean, const at::Tensor& variance) {
  return at::batch_norm(values, weight, bias, mean, variance, /*training=*/false, 0, kEpsilon,
                        /*cudnn_enabled=*/false);
}

// NOLINTBEGIN(readability-identifier-naming): autograd calls `forward` and `backward` by name.
struct BatchNormFunction : torch::autograd::Function<BatchNormFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& values,
                            const at::Tensor& weight, const at::Tensor& bias,
                            const c10::intrusive_ptr<Moments>* moments) {
    (*moments)->Measure(values);
    context->save_for_backward({values, weight});
    context->saved_data["moments"] = c10::IValue::make_capsule(*moments);
    return Normalize(values, weight, bias, (*moments)->mean, (*moments)->variance);
  }

  // The gradient at fixed moments, and then what every rank's rows add through the moments.
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor& values = saved[0];
    const at::Tensor& weight = saved[1];
    const auto capsule = context->saved_data["moments"].toCapsule();
    const auto& moments = dynamic_cast<const Moments&>(*capsule);
    const at::Tensor inverse_deviation = (moments.variance + kEpsilon).rsqrt();
    const auto [by_values, by_weight, by_bias] =
        values.size(0) == 0
            ? std::tuple(at::zeros_like(values), at::zeros_like(weight), at::zeros_like(weight))
            : at::native_batch_norm_backward(gradients.front(), values, weight, moments.mean,
                                             moments.variance, moments.mean, inverse_deviation,
                                             /*train=*/false, kEpsilon, {true, true, true});
    const at::Tensor pulls =
        moments.Sum(at::stack({by_weight, by_bias})) * (-weight * inverse_deviation / moments.rows);
    const at::Tensor slope = pulls[0] * inverse_deviation;
    by_values.addcmul_(values, slope).add_(pulls[1] - slope * moments.mean);
    return {by_values, by_weight, by_bias, {}};
  }
};
// NOLINTEND(readability-identifier-naming)

class BatchNorm final : public Normalization {
 public:
  BatchNorm(const std::string& prefix, int64_t width, Parameters& parameters, Group& group)
      : weight_(parameters.AddConstant(prefix + "module.weight", width, 1)),
        bias_(parameters.AddConstant(prefix + "module.bias", width, 0)),
        mean_(parameters.AddStatistic(prefix + "module.running_mean", width, 0)),
        variance_(parameters.AddStatistic(prefix + "module.running_var", width, 1)),
        latest_(c10::make_intrusive<Moments>(group)) {}

  at::Tensor Apply(const at::Tensor& values, Mode mode) override {
    return mode == Mode::kTraining ? BatchNormFunction::apply(values, weight_, bias_, &latest_)
                                   : Normalize(values, weight_, bias_, mean_, variance_);
  }

  void Commit() override {
    const Moments& batch = *latest_;
    mean_.lerp_(batch.mean, kMomentum);
    variance_.lerp_(batch.variance * batch.rows / (batch.rows - 1).clamp_min(1), kMomentum);
  }

 private:
  at::Tensor weight_;
  at::Tensor bias_;
  at::Tensor mean_;
  at::Tensor variance_;
  c10::intrusive_ptr<Moments> latest_;
};

}  // namespace

std::unique_ptr<Normalization> NewNormalization(Norm norm, const std::string& prefix, int64_t width,
                                                Parameters& parameters, Group& group) {
  if (norm == Norm::kLayer) return std::make_unique<LayerNorm>(prefix, width, parameters);
  if (norm == Norm::kBatch) return std::make_unique<BatchNorm>(prefix, width, parameters, group);
  return nullptr;
}

}  // namespace khop
