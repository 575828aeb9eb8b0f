#include "trainer/operators/convolve.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/custom_function.h>

#include "trainer/operators/tiles.h"

namespace khop {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

at::Tensor RowsOf(const at::Tensor& tensor, Range rows) {
  return tensor.narrow(0, rows.begin, rows.size());
}

// This thread's own, until it asks again.
at::Tensor Scratch(int64_t rows, int64_t width) {
  thread_local Buffer<float> values;
  values.resize(rows * width);
  return at::from_blob(values.data(), {rows, width});
}

// These two take factors of either precision, and a float32 result.
void SetProduct(at::Tensor out, const at::Tensor& left, const at::Tensor& right) {
  left.scalar_type() == at::kFloat ? at::mm_out(out, left, right) : out.copy_(left.mm(right));
}

void AddProduct(const at::Tensor& out, const at::Tensor& left, const at::Tensor& right) {
  left.scalar_type() == at::kFloat ? out.addmm_(left, right) : out.add_(left.mm(right));
}

struct Call {
  const Operators& operators;
  const Block& block;
  Activation activation;
  bool needs_gradient = false;
};

// Tiles are summed within a fixed number of lanes, and then the lanes in order, so that the sum
// does not depend on which thread took which.
int64_t CountLanes(const Tiles& tiles) {
  const int64_t threads = at::get_num_threads();
  return std::clamp(tiles.count() / 4, std::min(tiles.count(), threads), 24 * threads);
}

// NOLINTBEGIN(readability-identifier-naming): autograd calls `forward` and `backward` by name.
struct ConvolveFunction : torch::autograd::Function<ConvolveFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input,
                            const at::Tensor& weight, const at::Tensor& bias, const Call* call) {
    const auto& [operators, block, activation, needs_gradient] = *call;
    const int64_t width = weight.size(1);
    const int64_t parts = width / input.size(1);
    const SparseView sparse = SparseOf(block.offsets, block.columns, block.weights);
    const at::Tensor factor = operators.Factor(weight.t().contiguous());
    const at::Tensor sums =
        at::empty({needs_gradient ? block.destinations() : 0, width}, factor.options());
    const bool keeps_sums_as_they_are =
        needs_gradient && operators.arithmetic() == Arithmetic::kFloat32;
    at::Tensor out = at::empty({block.destinations(), weight.size(0)});
    Tiles(out.size(0), width + out.size(1)).InParallel([&](Range rows) {
      at::Tensor tile = keeps_sums_as_they_are ? RowsOf(sums, rows) : Scratch(rows.size(), width);
      Multiply(sparse.Rows({rows.begin * parts, rows.end * parts}), 0, MatrixOf(input),
               {tile.data_ptr<float>(), rows.size() * parts, input.size(1)});
      tile = operators.Factor(tile);
      if (needs_gradient && !keeps_sums_as_they_are) RowsOf(sums, rows).copy_(tile);
      SetProduct(RowsOf(out, rows), tile, factor);
      const Matrix<float> values = MatrixOf(out).Rows(rows);
      if (activation) {
        Activate(bias.const_data_ptr<float>(), *activation, VerticesOf(block) + rows.begin, values);
      } else {
        AddToRows(bias.const_data_ptr<float>(), values);
      }
    });
    context->save_for_backward({sums, factor, activation ? out : at::Tensor(), block.offsets,
                                block.columns, block.weights});
    context->saved_data["scale"] = activation ? activation->scale() : 1;
    context->saved_data["input_size"] = input.sizes();
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor& sums = saved[0];
    const at::Tensor& result = saved[2];
    const at::Tensor weight = saved[1].t().contiguous();
    const auto scale = static_cast<float>(context->saved_data["scale"].toDouble());
    const at::Tensor gradient = gradients.front().contiguous();
    const bool reaches_input = context->needs_input_grad(0);

    const Tiles tiles(sums.size(0), sums.size(1) + gradient.size(1));
    const int64_t lanes = CountLanes(tiles);
    const at::Tensor by_weight = at::empty({lanes, weight.size(1), weight.size(0)});
    const at::Tensor by_bias = at::zeros({lanes, weight.size(0)});
    const at::Tensor by_sums = at::empty({reaches_input ? sums.size(0) : 0, sums.size(1)});
    ForEachInParallel(lanes, [&](int64_t lane) {
      const at::Tensor lane_sum = by_weight[lane].zero_();
      const Range own{tiles.count() * lane / lanes, tiles.count() * (lane + 1) / lanes};
      for (int64_t index = own.begin; index < own.end; ++index) {
        const Range rows = tiles[index];
        at::Tensor tile = RowsOf(gradient, rows);
        if (result.defined()) {
          tile = Scratch(rows.size(), gradient.size(1));
          ActivateBackward(scale, MatrixOf(result).Rows(rows), MatrixOf(gradient).Rows(rows),
                           MatrixOf(tile));
        }
        AddRowsTo(MatrixOf(tile), MatrixOf(by_bias)[lane]);
        tile = tile.to(sums.scalar_type());
        AddProduct(lane_sum, RowsOf(sums, rows).t(), tile);
        if (reaches_input) SetProduct(RowsOf(by_sums, rows), tile, weight);
      }
    });
    at::Tensor by_input;
    if (reaches_input) {
      const std::vector<int64_t> size = context->saved_data["input_size"].toIntVector();
      const SparseView sparse = SparseOf(saved[3], saved[4], saved[5]);
      by_input = PropagateBack(sparse, by_sums.view({sparse.rows, size[1]}), size[0]);
    }
    return {by_input, by_weight.sum(0).t(), by_bias.sum(0), {}};
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

at::Tensor ConvolveInTiles(const Operators& operators, const Block& block, const at::Tensor& input,
                           const at::Tensor& weight, const at::Tensor& bias,
                           const Activation& activation) {
  const Call call{operators, block, activation, at::GradMode::is_enabled()};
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
