#include "trainer/models/model.h"

#include <ATen/ops/cat.h>

namespace khop {
namespace {

// Beyond those that a convolution or a layer's own dropout derives.
constexpr int kSkipPart = 100;
constexpr int kEdgesPart = 100;

}  // namespace

ModelKind KindOf(Architecture architecture) {
  if (architecture == Architecture::kGcn) return GcnKind();
  return architecture == Architecture::kSage ? SageKind() : GatKind();
}

Model::Model(const ModelOptions& options, const ModelShape& shape, uint64_t seed,
             const Engine& engine, Group& group)
    : options_(options), operators_(engine.operators()), parameters_(engine.device()) {
  for (int index = 0; index < shape.layers; ++index) {
    Layer& layer = layers_.emplace_back();
    layer.is_last = index + 1 == shape.layers;
    layer.outputs = layer.is_last ? shape.outputs : options.hidden;
    const LayerSpec spec{.prefix = absl::StrCat("convs.", index, "."),
                         .inputs = index == 0 ? shape.features : options.hidden,
                         .outputs = layer.outputs,
                         .heads = options.heads,
                         .is_last = layer.is_last,
                         .key = WeightsKey(seed, index),
                         .operators = operators_};
    layer.convolution = KindOf(options.architecture).make_layer(spec, parameters_);
    if (options.residual && (index == 0 || layer.is_last)) {
      layer.skip_weight = parameters_.AddRandom(
          absl::StrCat("skips.", index, ".weight"), {spec.outputs, spec.inputs},
          LinearBound(spec.inputs), Derive(spec.key, kSkipPart));
    }
    if (layer.is_last) break;
    layer.norm = NewNormalization(options.norm, absl::StrCat("norms.", index, "."), spec.outputs,
                                  parameters_, group);
  }
}

at::Tensor Model::Skip(const Layer& layer, const at::Tensor& input) const {
  return layer.skip_weight.defined() ? operators_.Project(input, layer.skip_weight) : input;
}

template <typename Convolve>
at::Tensor Model::Apply(const Layer& layer, const Block& block, const Convolve& convolve,
                        const at::Tensor& skipped, const Dropout& dropout, Mode mode) const {
  const Activation activation = layer.is_last ? Activation() : dropout;
  if (!skipped.defined() && layer.norm == nullptr) return convolve(activation);
  at::Tensor values = convolve(Activation());
  if (skipped.defined()) values.add_(skipped);
  if (layer.norm != nullptr) values = layer.norm->Apply(values, mode);
  return operators_.Activate(block, values, activation);
}

at::Tensor Model::Forward(std::span<const Block> blocks, at::Tensor features, StepId id,
                          Mode mode) {
  const auto rate = static_cast<float>(mode == Mode::kTraining ? options_.dropout : 0);
  at::Tensor values = std::move(features);
  for (int index = 0; index < layers_.size(); ++index) {
    const Layer& layer = layers_[index];
    const Block& block = blocks[index];
    const Dropout dropout{rate, DropoutKey(id, index + 1)};
    const auto convolve = [&](const Activation& activation) {
      const Dropout of_edges{rate, Derive(Mix(dropout.key), kEdgesPart)};
      return layer.convolution->Forward(block, values, of_edges, activation);
    };
    const at::Tensor skipped =
        options_.residual ? Skip(layer, values.narrow(0, 0, block.destinations())) : at::Tensor();
    values = Apply(layer, block, convolve, skipped, dropout, mode);
  }
  return values;
}

void Model::Commit() {
  for (const Layer& layer : layers_) {
    if (layer.norm != nullptr) layer.norm->Commit();
  }
}

at::Tensor Model::Send(int64_t layer, const at::Tensor& input) const {
  const at::Tensor sent = layers_[layer].convolution->Send(input);
  return options_.residual ? at::cat({sent, Skip(layers_[layer], input)}, 1) : sent;
}

at::Tensor Model::Receive(int64_t layer, const Block& block, const at::Tensor& sent,
                          const at::Tensor& own_rows) const {
  const Layer& own = layers_[layer];
  const int64_t width = sent.size(1) - (options_.residual ? own.outputs : 0);
  const auto convolve = [&](const Activation& activation) {
    return own.convolution->Receive(block, sent.narrow(1, 0, width), activation);
  };
  // Rows first: selecting from a narrowed matrix would copy all of it.
  const at::Tensor skipped = options_.residual
                                 ? sent.index_select(0, own_rows).narrow(1, width, own.outputs)
                                 : at::Tensor();
  return Apply(own, block, convolve, skipped, {}, Mode::kEvaluation);
}

}  // namespace khop
