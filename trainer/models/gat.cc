// Veličković and others' graph attention, as PyG's GATConv. A hidden layer joins its heads side by
// side, and the last takes their mean.
#include <ATen/ops/cat.h>

#include "base/random.h"
#include "trainer/models/convolution.h"

namespace khop {
namespace {

// Exactly one self-loop, which comes first. The weights come later, from attention.
void Weigh(const Hop& hop, SparseMatrix& matrix) {
  const EdgeSet& edges = hop.edges;
  matrix.Reset(edges.destinations(), edges.destinations() + edges.sources.size());
  for (int64_t destination = 0; destination < edges.destinations(); ++destination) {
    matrix.Add(destination, 1);
    for (const Position source : edges.SourcesOf(destination)) {
      if (Number(source) != destination) matrix.Add(Number(source), 1);
    }
    matrix.EndRow();
  }
}

class Gat final : public Convolution {
 public:
  Gat(const LayerSpec& spec, Parameters& parameters)
      : operators_(spec.operators),
        heads_(spec.heads),
        width_(spec.is_last ? spec.outputs : spec.outputs / spec.heads),
        averages_(spec.is_last) {
    const auto add_attention = [&](const char* name, int part) {
      return parameters.AddRandom(spec.prefix + name, {1, heads_, width_},
                                  GlorotBound(heads_, width_), Derive(spec.key, part));
    };
    as_source_ = add_attention("att_src", 0);
    as_destination_ = add_attention("att_dst", 1);
    bias_ = parameters.AddConstant(spec.prefix + "bias", spec.outputs, 0);
    weight_ = parameters.AddRandom(spec.prefix + "lin.weight", {heads_ * width_, spec.inputs},
                                   GlorotBound(spec.inputs, heads_ * width_), Derive(spec.key, 2));
  }

  at::Tensor Forward(const Block& block, const at::Tensor& input, const Dropout& edge_dropout,
                     const Activation& activation) const override {
    const at::Tensor weights = operators_.Attend(block, Score(input), edge_dropout);
    const at::Tensor sums =
        operators_.Propagate(block, weights, input, Operators::Heads::kShareInput);
    return Join(block, operators_.Project(sums, WeightByHead()), activation);
  }

  at::Tensor Send(const at::Tensor& input) const override {
    return at::cat({operators_.Project(input, weight_), Score(input)}, 1);
  }

  at::Tensor Receive(const Block& block, const at::Tensor& sent,
                     const Activation& activation) const override {
    const std::vector<at::Tensor> parts = sent.split_with_sizes({heads_ * width_, 2 * heads_}, 1);
    const at::Tensor weights = operators_.Attend(block, parts[1], {});
    return Join(block,
                operators_.Propagate(block, weights, parts[0], Operators::Heads::kSplitInput),
                activation);
  }

 private:
  at::Tensor WeightByHead() const { return weight_.view({heads_, width_, -1}); }

  // A score is linear in the input, so no source has to be projected for it.
  at::Tensor Score(const at::Tensor& input) const {
    const at::Tensor attention = at::cat({as_source_, as_destination_}).unsqueeze(3);
    return input.mm(attention.mul(WeightByHead()).sum(2).flatten(0, 1).t());
  }

  at::Tensor Join(const Block& block, const at::Tensor& by_head,
                  const Activation& activation) const {
    const at::Tensor joined = averages_ ? by_head.mean(0) : at::cat(by_head.unbind(), 1);
    return operators_.Activate(block, joined.add_(bias_), activation);
  }

  const Operators& operators_;
  int64_t heads_;
  int64_t width_;
  bool averages_;
  at::Tensor as_source_;
  at::Tensor as_destination_;
  at::Tensor bias_;
  at::Tensor weight_;
};

}  // namespace

ModelKind GatKind() { return {.weigh = Weigh, .make_layer = MakeLayer<Gat>}; }

}  // namespace khop
