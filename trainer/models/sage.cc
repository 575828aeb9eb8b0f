// Hamilton, Ying and Leskovec's GraphSAGE with the mean, as PyG's SAGEConv.
#include <ATen/ops/cat.h>

#include "base/random.h"
#include "trainer/models/convolution.h"

namespace khop {
namespace {

// A destination has two rows: its neighbours' mean, and itself. One product then serves both.
void Weigh(const Hop& hop, SparseMatrix& matrix) {
  const EdgeSet& edges = hop.edges;
  matrix.Reset(2 * edges.destinations(), edges.destinations() + edges.sources.size());
  for (int64_t destination = 0; destination < edges.destinations(); ++destination) {
    const std::span<const Position> sources = edges.SourcesOf(destination);
    const float share = 1 / static_cast<float>(sources.size());
    for (const Position source : sources) matrix.Add(Number(source), share);
    matrix.EndRow();
    matrix.Add(destination, 1);
    matrix.EndRow();
  }
}

class Sage final : public Convolution {
 public:
  Sage(const LayerSpec& spec, Parameters& parameters)
      : operators_(spec.operators), narrows_(2 * spec.outputs < spec.inputs) {
    const auto add = [&](const char* name, at::IntArrayRef size, int part) {
      return parameters.AddRandom(spec.prefix + name, size, LinearBound(spec.inputs),
                                  Derive(spec.key, part));
    };
    neighbour_weight_ = add("lin_l.weight", {spec.outputs, spec.inputs}, 0);
    bias_ = add("lin_l.bias", {spec.outputs}, 1);
    own_weight_ = add("lin_r.weight", {spec.outputs, spec.inputs}, 2);
  }

  at::Tensor Forward(const Block& block, const at::Tensor& input, const Dropout& /*edge_dropout*/,
                     const Activation& activation) const override {
    return operators_.Convolve(block, input, at::cat({neighbour_weight_, own_weight_}, 1), bias_,
                               activation);
  }

  at::Tensor Send(const at::Tensor& input) const override {
    return narrows_ ? operators_.Project(input, at::cat({neighbour_weight_, own_weight_})) : input;
  }

  at::Tensor Receive(const Block& block, const at::Tensor& sent,
                     const Activation& activation) const override {
    if (!narrows_) return Forward(block, sent, {}, activation);
    const std::vector<at::Tensor> halves = sent.chunk(2, 1);
    const at::Tensor sums = operators_.Propagate(block, block.weights.unsqueeze(1), halves[0],
                                                 Operators::Heads::kShareInput);
    const at::Tensor means = sums[0].slice(0, 0, block.rows(), 2);
    const at::Tensor own_rows =
        block.columns.index_select(0, block.offsets.slice(0, 1, block.rows(), 2));
    const at::Tensor own = sent.index_select(0, own_rows).chunk(2, 1)[1];
    return operators_.Activate(block, means.add(own).add_(bias_), activation);
  }

 private:
  const Operators& operators_;
  bool narrows_;
  at::Tensor neighbour_weight_;
  at::Tensor bias_;
  at::Tensor own_weight_;
};

}  // namespace

ModelKind SageKind() {
  return {.only_convolves = true, .weigh = Weigh, .make_layer = MakeLayer<Sage>};
}

}  // namespace khop
