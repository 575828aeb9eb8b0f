#include "trainer/gcn.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "trainer/operators.h"

namespace khop {
namespace {

// Glorot and Bengio's uniform initialisation.
at::Tensor InitialWeight(int64_t outputs, int64_t inputs, uint64_t key) {
  const double bound = std::sqrt(6.0 / static_cast<double>(inputs + outputs));
  at::Tensor weight = at::empty({outputs, inputs}, at::kFloat);
  RandomStream random(key);
  for (float& value : std::span(weight.data_ptr<float>(), weight.numel())) {
    value = static_cast<float>((2 * random.Unit() - 1) * bound);
  }
  return weight;
}

// As float32, which is the batch's own memory if they are stored so.
at::Tensor FeaturesOf(const GcnInput& input) {
  const Column& column = input.feature_column();
  const at::ScalarType half = column.type == Dtype::kFloat16 ? at::kHalf : at::kBFloat16;
  return at::from_blob(input.features(), {std::ssize(input.vertices()), column.width},
                       column.type == Dtype::kFloat32 ? at::kFloat : half)
      .to(at::kFloat);
}

}  // namespace

Gcn::Gcn(const TrainOptions& options, int64_t features, int64_t classes)
    : normalize_features_(options.normalize_features),
      input_dropout_(static_cast<float>(options.input_dropout)),
      dropout_(static_cast<float>(options.dropout)) {
  const int layers = static_cast<int>(options.fanouts.size());
  for (int layer = 0; layer < layers; ++layer) {
    const int64_t inputs = layer == 0 ? features : options.hidden;
    const int64_t outputs = layer + 1 == layers ? classes : options.hidden;
    parameters_.push_back({absl::StrCat("convs.", layer, ".lin.weight"),
                           InitialWeight(outputs, inputs, WeightsKey(options.seed, layer))});
    parameters_.push_back({absl::StrCat("convs.", layer, ".bias"), at::zeros(outputs, at::kFloat)});
  }
  for (const Parameter& parameter : parameters_) parameter.value.requires_grad_();
}

at::Tensor Gcn::Forward(const GcnInput& input, Mode mode) const {
  const auto dropout_before = [&](size_t layer) {
    const float rate = layer == 0 ? input_dropout_ : dropout_;
    return Dropout{.rate = mode == Mode::kTraining ? rate : 0,
                   .key = DropoutKey(input.id(), static_cast<int>(layer)),
                   .vertices = input.vertices().data()};
  };
  at::Tensor values = FeaturesOf(input);
  const Matrix<float> features{values.data_ptr<float>(), values.size(1)};
  ForRowsInParallel(values.size(0), features.width, [&, dropout = dropout_before(0)](Range rows) {
    if (normalize_features_) NormalizeRows(features, rows);
    if (dropout.rate > 0) ApplyDropout(dropout, features, rows);
  });

  for (size_t layer = 0; 2 * layer < parameters_.size(); ++layer) {
    if (layer > 0) values = ReluAndDropout(values, dropout_before(layer));
    // Propagating first leaves the dense product only the rows that the next layer reads.
    values = at::linear(Propagate(input.propagation(layer), values), parameters_[2 * layer].value,
                        parameters_[2 * layer + 1].value);
  }
  return values;
}

}  // namespace khop
