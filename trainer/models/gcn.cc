// Kipf and Welling's graph convolution, as PyG's GCNConv on the whole graph.
#include <cmath>

#include "trainer/models/convolution.h"

namespace khop {
namespace {

// With d(v) for v's stored in-degree counting exactly one self-loop, an edge u>v is scaled by
// 1 / sqrt(d(u) d(v)). The self-loop is always there, and the sampled neighbours are scaled up to
// stand for all of them.
void Weigh(const Hop& hop, SparseMatrix& matrix) {
  const EdgeSet& edges = hop.edges;
  const auto inverse_root = [&](int64_t position) {
    const float degree = hop.degrees[position].neighbours + hop.degrees[position].loop;
    return degree == 0 ? 0 : 1 / std::sqrt(degree);
  };
  const auto weight_of = [&](int64_t edge) {
    return hop.edge_weights.empty() ? 1 : hop.edge_weights[edge];
  };
  matrix.Reset(edges.destinations(), edges.destinations() + edges.sources.size());
  for (int64_t destination = 0; destination < edges.destinations(); ++destination) {
    const auto for_each_neighbour = [&](const auto& visit) {
      for (int64_t edge = edges.offsets[destination]; edge < edges.offsets[destination + 1];
           ++edge) {
        const int64_t source = Number(edges.sources[edge]);
        if (source != destination) visit(source, weight_of(edge));
      }
    };
    double held = 0;
    for_each_neighbour([&](int64_t /*source*/, float weight) { held += weight; });
    const Degree degree = hop.degrees[destination];
    const float own = inverse_root(destination);
    const float others = held == 0 ? 0 : own * (degree.neighbours / static_cast<float>(held));
    matrix.Add(destination, degree.loop * own * own);
    for_each_neighbour([&](int64_t source, float weight) {
      matrix.Add(source, weight * others * inverse_root(source));
    });
    matrix.EndRow();
  }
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
