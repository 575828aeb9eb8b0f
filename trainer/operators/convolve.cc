#include "trainer/operators/convolve.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/custom_function.h>

#include "trainer/operators/products.h"
#include "trainer/operators/tiles.h"

namespace khop {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

at::Tensor RowsOf(const at::Tensor& tensor, Range rows) {
  return tensor.narrow(0, rows.begin, rows.size());
}

int64_t InWholeVectors(int64_t width) {
  const int64_t lanes = VectorLanes();
  return (width + lanes - 1) / lanes * lanes;
}

// Rows that lie an even number of cache lines apart would crowd into a few of the cache's sets.
int64_t StrideFor(int64_t width) {
  constexpr int64_t kLine = kCacheLineBytes / sizeof(float);
  const int64_t stride = InWholeVectors(width);
  return stride % (2 * kLine) == 0 ? stride + kLine : stride;
}

// This thread's own, until it asks again.
Matrix<float> Scratch(int64_t rows, int64_t width) {
  thread_local Buffer<float> values;
  const int64_t stride = StrideFor(width);
  values.resize(rows * stride);
  return {values.data(), rows, width, stride};
}

at::Tensor TensorOf(Matrix<float> matrix) {
  return at::from_blob(matrix.data, {matrix.rows, matrix.width}, {matrix.stride, 1});
}

at::Tensor InPanels(const at::Tensor& weight) {
  const int64_t width = PanelWidth();
  const at::Tensor padded = at::constant_pad_nd(weight, {0, 0, 0, -weight.size(0) & (width - 1)});
  return padded.view({-1, width, weight.size(1)}).mT().contiguous();
}

// These two take rounded factors, and a float32 result.
void SetProduct(Arithmetic arithmetic, at::Tensor out, const at::Tensor& left,
                const at::Tensor& right) {
  arithmetic == Arithmetic::kFloat32 ? at::mm_out(out, left, right)
                                     : out.copy_(Round(arithmetic, left.mm(right)));
}

void AddProduct(Arithmetic arithmetic, const at::Tensor& out, const at::Tensor& left,
                const at::Tensor& right) {
  arithmetic == Arithmetic::kFloat32 ? out.addmm_(left, right)
                                     : out.add_(Round(arithmetic, left.mm(right)));
}

struct Call {
  Arithmetic arithmetic;
  const Block& block;
  Activation activation;
  bool needs_gradient = false;
};

class ForwardPass {
 public:
  ForwardPass(const Call& call, const at::Tensor& input, const at::Tensor& weight,
              const at::Tensor& bias)
      : call_(call),
        input_(MatrixOf(input)),
        bias_(bias.const_data_ptr<float>()),
        width_(weight.size(1)),
        parts_(width_ / input_.width),
        sparse_(SparseOf(call.block.offsets, call.block.columns, call.block.weights)),
        is_exact_(call.arithmetic == Arithmetic::kFloat32),
        factor_(is_exact_ ? InPanels(weight) : Round(call.arithmetic, weight.t().contiguous())),
        out_(at::empty({call.block.destinations(), weight.size(0)})) {
    sparse_.addresses = call.block.addresses;
    if (!call.needs_gradient) return;
    sums_ = at::empty({out_.size(0), StrideFor(width_)}, factor_.options()).narrow(1, 0, width_);
    if (call.activation) marks_ = NewMarks(out_);
  }

  at::Tensor Run() const {
    Tiles(out_.size(0), width_ + out_.size(1)).InParallel([&](Range tile) {
      if (!is_exact_) return ComputeRounded(tile);
      int64_t fetched = 0;
      InRuns(tile, kGroupRows, [&](Range group) {
        fetched =
            ComputeExactly(group, fetched, {group.end, std::min(tile.end, group.end + kGroupRows)});
      });
    });
    return out_;
  }

  // What the backward pass needs: the aggregated rows, and where the gradient passes.
  const at::Tensor& sums() const { return sums_; }
  const at::Tensor& marks() const { return marks_; }

 private:
  SparseView EdgesOf(Range rows) const {
    return sparse_.Rows({rows.begin * parts_, rows.end * parts_});
  }

  // Returns how many entries of `next_rows` it has fetched, for the next call.
  int64_t ComputeExactly(Range rows, int64_t fetched, Range next_rows) const {
    const Matrix<float> sums =
        sums_.defined() ? MatrixOf(sums_).Rows(rows) : Scratch(rows.size(), width_);
    Multiply(EdgesOf(rows), 0, input_, sums, fetched);
    for (int64_t row = 0; row < sums.rows; ++row) std::fill(sums[row] + width_, sums[row + 1], 0);
    const SparseView next = EdgesOf(next_rows);
    thread_local Lookahead ahead;
    ahead.Clear();
    int64_t entry = next.offsets[0];
    for (; entry < next.offsets[next.rows] && !ahead.is_full(); ++entry) {
      ahead.Add(next.RowOf(entry, input_), input_.width);
    }
    MultiplyPanels(sums, factor_.const_data_ptr<float>(), MatrixOf(out_).Rows(rows), ahead);
    Finish(rows);
    return entry - next.offsets[0];
  }

  void ComputeRounded(Range rows) const {
    const Matrix<float> sums = Scratch(rows.size(), width_);
    Multiply(EdgesOf(rows), 0, input_, sums);
    const at::Tensor rounded = Round(call_.arithmetic, TensorOf(sums));
    if (sums_.defined()) RowsOf(sums_, rows).copy_(rounded);
    SetProduct(call_.arithmetic, RowsOf(out_, rows), rounded, factor_);
    Finish(rows);
  }

  void Finish(Range rows) const {
    const Matrix<float> values = MatrixOf(out_).Rows(rows);
    if (!call_.activation) return AddToRows(bias_, values);
    Activate(bias_, *call_.activation, VerticesOf(call_.block) + rows.begin, values);
    if (marks_.defined()) MarkPositive(values, MarksOf(marks_, rows));
  }

  const Call& call_;
  Matrix<const float> input_;
  const float* bias_;
  int64_t width_;
  int64_t parts_;
  SparseView sparse_;
  bool is_exact_;
  at::Tensor factor_;
  at::Tensor out_;
  at::Tensor sums_;
  at::Tensor marks_;
};

struct BackwardPass {
  at::Tensor sums;
  // Undefined without an activation.
  at::Tensor marks;
  float scale = 1;
  Arithmetic arithmetic = Arithmetic::kFloat32;
  at::Tensor gradient;
  // Both are undefined unless the input has a gradient.
  at::Tensor weight;
  at::Tensor by_sums;

  // The gradients by the weight and the bias. Tiles are summed within a fixed number of lanes, and
  // then the lanes in order, so that the sums do not depend on which thread took which.
  std::pair<at::Tensor, at::Tensor> Run() const {
    const Tiles tiles(sums.size(0), sums.size(1) + gradient.size(1));
    const int64_t threads = at::get_num_threads();
    const int64_t lanes =
        std::clamp(tiles.count() / 8, std::min(tiles.count(), threads), 16 * threads);
    const at::Tensor by_weight = at::empty({lanes, gradient.size(1), InWholeVectors(sums.size(1))});
    const at::Tensor by_bias = at::zeros({lanes, gradient.size(1)});
    ForEachInParallel(lanes, [&](int64_t lane) {
      const at::Tensor own = by_weight[lane].zero_();
      for (int64_t tile = tiles.count() * lane / lanes; tile < tiles.count() * (lane + 1) / lanes;
           ++tile) {
        AddTile(tiles[tile], own, MatrixOf(by_bias)[lane]);
      }
    });
    return {by_weight.sum(0).narrow(1, 0, sums.size(1)), by_bias.sum(0)};
  }

  void AddTile(Range rows, const at::Tensor& by_weight, float* by_bias) const {
    const Matrix<float> given = MatrixOf(gradient).Rows(rows);
    const Matrix<float> passed = marks.defined() ? Scratch(given.rows, given.width) : given;
    const bool skips_zeros = arithmetic == Arithmetic::kFloat32 && marks.defined();
    InRuns({0, rows.size()}, 2 * kGroupRows, [&](Range run) {
      const Range own{rows.begin + run.begin, rows.begin + run.end};
      if (marks.defined())
        KeepMarked(MarksOf(marks, own), scale, given.Rows(run), passed.Rows(run));
      AddRowsTo(passed.Rows(run), by_bias);
      if (!skips_zeros) return;
      AddMarkedProduct(MarksOf(marks, own), passed.Rows(run),
                       MatrixOf(sums).Rows(own).Columns(0, by_weight.size(1)), MatrixOf(by_weight));
    });
    if (skips_zeros && !by_sums.defined()) return;
    const at::Tensor factor = Round(arithmetic, TensorOf(passed));
    if (!skips_zeros)
      AddProduct(arithmetic, by_weight.narrow(1, 0, sums.size(1)), factor.t(), RowsOf(sums, rows));
    if (by_sums.defined()) SetProduct(arithmetic, RowsOf(by_sums, rows), factor, weight);
  }
};

// NOLINTBEGIN(readability-identifier-naming): autograd calls `forward` and `backward` by name.
struct ConvolveFunction : torch::autograd::Function<ConvolveFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input,
                            const at::Tensor& weight, const at::Tensor& bias, const Call* call) {
    const ForwardPass pass(*call, input, weight, bias);
    const Block& block = call->block;
    context->save_for_backward({pass.sums(), pass.marks(), Round(call->arithmetic, weight),
                                block.offsets, block.columns, block.weights});
    context->saved_data["scale"] = call->activation ? call->activation->scale() : 1;
    context->saved_data["arithmetic"] = static_cast<int>(call->arithmetic);
    context->saved_data["input_size"] = input.sizes();
    return pass.Run();
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    BackwardPass pass{
        .sums = saved[0],
        .marks = saved[1],
        .scale = static_cast<float>(context->saved_data["scale"].toDouble()),
        .arithmetic = static_cast<Arithmetic>(context->saved_data["arithmetic"].toInt()),
        .gradient = gradients.front().contiguous()};
    if (context->needs_input_grad(0)) {
      pass.weight = saved[2];
      pass.by_sums = at::empty(pass.sums.sizes());
    }
    const auto [by_weight, by_bias] = pass.Run();
    if (!pass.by_sums.defined()) return {{}, by_weight, by_bias, {}};
    const std::vector<int64_t> size = context->saved_data["input_size"].toIntVector();
    const SparseView sparse = SparseOf(saved[3], saved[4], saved[5]);
    return {PropagateBack(sparse, pass.by_sums.view({sparse.rows, size[1]}), size[0]),
            by_weight,
            by_bias,
            {}};
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

at::Tensor ConvolveInTiles(Arithmetic arithmetic, const Block& block, const at::Tensor& input,
                           const at::Tensor& weight, const at::Tensor& bias,
                           const Activation& activation) {
  const Call call{arithmetic, block, activation, at::GradMode::is_enabled()};
  return ConvolveFunction::apply(input, weight, bias, &call);
}

at::Tensor PropagateBack(const SparseView& sparse, const at::Tensor& gradient, int64_t rows) {
  SparseMatrix transposed;
  transposed.Transpose(sparse, rows);
  at::Tensor out = at::empty({rows, gradient.size(1)});
  Tiles(rows, out.size(1)).InParallel([&](Range tile) {
    Multiply(transposed.view().Rows(tile), 0, MatrixOf(gradient), MatrixOf(out).Rows(tile));
  });
  return out;
}

}  // namespace khop
