// Kipf and Welling's graph convolution, as PyG's GCNConv on the whole graph.
#include "trainer/models/convolution.h"

namespace khop {
namespace {

void Weigh(const Hop& hop, SparseMatrix& matrix) {
  matrix.Reset(hop.edges.destinations(), hop.edges.destinations() + hop.edges.sources.size());
  WeighForGcn(hop, matrix);
}

class Gcn final : public Convolution {
 public:
  Gcn(const LayerSpec& spec, Parameters& parameters)
      : operators_(spec.operators),
        narrows_(spec.outputs < spec.inputs),
        weight_(parameters.AddRandom(spec.prefix + "lin.weight", {spec.outputs, spec.inputs},
                                     GlorotBound(spec.inputs, spec.outputs), spec.key)),
        bias_(parameters.AddConstant(spec.prefix + "bias", spec.outputs, 0)) {}

  at::Tensor Forward(const Block& block, const at::Tensor& input, const Dropout& /*edge_dropout*/,
                     const Activation& activation) const override {
    return operators_.Convolve(block, input, weight_, bias_, activation);
  }

  at::Tensor Send(const at::Tensor& input) const override {
    return narrows_ ? operators_.Project(input, weight_) : input;
  }

  at::Tensor Receive(const Block& block, const at::Tensor& sent,
                     const Activation& activation) const override {
    if (!narrows_) return Forward(block, sent, {}, activation);
    const at::Tensor sums = operators_.Propagate(block, block.weights.unsqueeze(1), sent,
                                                 Operators::Heads::kShareInput);
    return operators_.Activate(block, sums[0].add(bias_), activation);
  }

 private:
  const Operators& operators_;
  bool narrows_;
  at::Tensor weight_;
  at::Tensor bias_;
};

}  // namespace

ModelKind GcnKind() {
  return {
      .reads_degrees = true, .only_convolves = true, .weigh = Weigh, .make_layer = MakeLayer<Gcn>};
}

}  // namespace khop
