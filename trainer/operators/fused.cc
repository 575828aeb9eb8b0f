#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/custom_function.h>

#include "trainer/operators/attention.h"
#include "trainer/operators/convolve.h"
#include "trainer/operators/tiles.h"

namespace khop {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Calls `visit(rows, head)` on so few rows at a time that the later heads find their inputs cached.
template <typename Visit>
void ForEachHead(const SparseView& sparse, int64_t width, const Visit& visit) {
  constexpr int64_t kValuesAtATime = 32 << 10;
  Tiles(sparse.rows, sparse.heads * width).InParallel([&](Range tile) {
    for (Range rows{tile.begin, tile.begin}; rows.end < tile.end;) {
      rows = {rows.end, rows.end + 1};
      const int64_t limit = sparse.offsets[rows.begin] + kValuesAtATime / width;
      while (rows.end < tile.end && sparse.offsets[rows.end] < limit) ++rows.end;
      for (int64_t head = 0; head < sparse.heads; ++head) visit(rows, head);
    }
  });
}

Matrix<float> HeadOf(const at::Tensor& stack, int64_t head) {
  return {stack.data_ptr<float>() + head * stack.stride(0), stack.size(1), stack.size(2)};
}

// NOLINTBEGIN(readability-identifier-naming): autograd calls `forward` and `backward` by name.
struct PropagateFunction : torch::autograd::Function<PropagateFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& weights,
                            const at::Tensor& input, const Block* block, bool splits) {
    const SparseView sparse = SparseOf(block->offsets, block->columns, weights);
    const int64_t width = input.size(1) / (splits ? sparse.heads : 1);
    at::Tensor out = at::empty({sparse.heads, sparse.rows, width});
    ForEachHead(sparse, width, [&](Range rows, int64_t head) {
      Multiply(sparse.Rows(rows), head, MatrixOf(input).Columns(splits ? head * width : 0, width),
               HeadOf(out, head).Rows(rows));
    });
    context->save_for_backward({block->offsets, block->columns, weights, input});
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const SparseView sparse = SparseOf(saved[0], saved[1], saved[2]);
    const at::Tensor& input = saved[3];
    const at::Tensor gradient = gradients.front().contiguous();
    const at::Tensor by_weights = at::empty_like(saved[2]);
    ForEachHead(sparse, input.size(1), [&](Range rows, int64_t head) {
      MultiplyBackward(sparse.Rows(rows), head, MatrixOf(input), HeadOf(gradient, head).Rows(rows),
                       by_weights.data_ptr<float>());
    });
    if (!context->needs_input_grad(1)) return {by_weights, {}, {}, {}};
    return {by_weights, PropagateBack(sparse, gradient.flatten(0, 1), input.size(0)), {}, {}};
  }
};

struct AttendFunction : torch::autograd::Function<AttendFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& scores, const Block* block,
                            const Dropout* dropout) {
    const at::Tensor shares = at::empty({block->columns.size(0), scores.size(1) / 2});
    at::Tensor weights = dropout->rate == 0 ? shares : at::empty_like(shares);
    const SparseView graph = SparseOf(block->offsets, block->columns, shares);
    Tiles(graph.rows, 64 * graph.heads).InParallel([&](Range rows) {
      Attend(graph.Rows(rows), MatrixOf(scores), shares.data_ptr<float>());
      for (int64_t row = rows.begin; row < rows.end && dropout->rate > 0; ++row) {
        const int64_t size = (graph.offsets[row + 1] - graph.offsets[row]) * graph.heads;
        float* const own = MatrixOf(weights)[graph.offsets[row]];
        std::copy_n(MatrixOf(shares)[graph.offsets[row]], size, own);
        ApplyDropout(*dropout, VerticesOf(*block) + row, {own, 1, size});
      }
    });
    context->save_for_backward({block->offsets, block->columns, weights, scores, shares});
    return weights;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor gradient = gradients.front().contiguous();
    const at::Tensor out = at::zeros(saved[3].sizes());
    AttendBackward(SparseOf(saved[0], saved[1], saved[2]), MatrixOf(saved[3]),
                   saved[4].const_data_ptr<float>(), gradient.const_data_ptr<float>(),
                   MatrixOf(out));
    return {out, {}, {}};
  }
};

struct ActivateFunction : torch::autograd::Function<ActivateFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& values, const Block* block,
                            const Dropout* dropout) {
    const std::vector<float> no_bias(values.size(1));
    const at::Tensor marks = NewMarks(values);
    Tiles(values.size(0), values.size(1)).InParallel([&](Range rows) {
      Activate(no_bias.data(), *dropout, VerticesOf(*block) + rows.begin,
               MatrixOf(values).Rows(rows));
      MarkPositive(MatrixOf(values).Rows(rows), MarksOf(marks, rows));
    });
    context->mark_dirty({values});
    context->save_for_backward({marks});
    context->saved_data["scale"] = dropout->scale();
    return values;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const at::Tensor marks = context->get_saved_variables().front();
    const at::Tensor gradient = gradients.front().contiguous();
    const auto scale = static_cast<float>(context->saved_data["scale"].toDouble());
    const at::Tensor out = at::empty_like(gradient);
    Tiles(out.size(0), out.size(1)).InParallel([&](Range rows) {
      KeepMarked(MarksOf(marks, rows), scale, MatrixOf(gradient).Rows(rows),
                 MatrixOf(out).Rows(rows));
    });
    return {out, {}, {}};
  }
};
// NOLINTEND(readability-identifier-naming)

class FusedOperators final : public Operators {
 public:
  using Operators::Operators;

  at::Tensor Convolve(const Block& block, const at::Tensor& input, const at::Tensor& weight,
                      const at::Tensor& bias, const Activation& activation) const override {
    return ConvolveInTiles(arithmetic(), block, input, weight, bias, activation);
  }

  at::Tensor Propagate(const Block& block, const at::Tensor& weights, const at::Tensor& input,
                       Heads heads) const override {
    return PropagateFunction::apply(weights, input, &block, heads == Heads::kSplitInput);
  }

  at::Tensor Attend(const Block& block, const at::Tensor& scores,
                    const Dropout& dropout) const override {
    return AttendFunction::apply(scores, &block, &dropout);
  }

  at::Tensor Activate(const Block& block, const at::Tensor& values,
                      const Activation& activation) const override {
    return activation ? ActivateFunction::apply(values.contiguous(), &block, &*activation) : values;
  }
};

}  // namespace

std::unique_ptr<Operators> NewFusedOperators(Arithmetic arithmetic) {
  return std::make_unique<FusedOperators>(arithmetic);
}

}  // namespace khop
