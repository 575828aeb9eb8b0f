#include "trainer/operators.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/threshold_backward.h>
#include <torch/csrc/autograd/custom_function.h>

namespace khop {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

Matrix<float> Writable(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), tensor.size(1)};
}

Matrix<const float> Readable(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), tensor.size(1)};
}

// Carries a matrix from the forward pass to the backward one.
struct SavedMatrix : torch::CustomClassHolder {
  SavedMatrix(const SparseMatrix* matrix, int64_t dense_rows) : sparse(matrix), rows(dense_rows) {}

  const SparseMatrix* sparse;
  int64_t rows;
};

// NOLINTBEGIN(readability-identifier-naming): autograd calls `forward` and `backward` by name.
struct PropagateFunction : torch::autograd::Function<PropagateFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& dense,
                            const SparseMatrix* sparse) {
    context->saved_data["matrix"] =
        c10::IValue::make_capsule(c10::make_intrusive<SavedMatrix>(sparse, dense.size(0)));
    at::Tensor out = at::empty({sparse->rows(), dense.size(1)}, dense.options());
    ForRowsInParallel(out.size(0), out.size(1),
                      [&](Range rows) { Multiply(*sparse, Readable(dense), Writable(out), rows); });
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const auto capsule = context->saved_data["matrix"].toCapsule();
    const auto& saved = dynamic_cast<const SavedMatrix&>(*capsule);
    const at::Tensor gradient = gradients.front().contiguous();
    const at::Tensor out = at::empty({saved.rows, gradient.size(1)}, gradient.options());
    ForRowsInParallel(out.size(0), out.size(1), [&](Range rows) {
      MultiplyTransposed(*saved.sparse, Readable(gradient), Writable(out), rows);
    });
    return {out, {}};
  }
};

struct ReluAndDropoutFunction : torch::autograd::Function<ReluAndDropoutFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& values,
                            const Dropout* dropout) {
    ForRowsInParallel(values.size(0), values.size(1),
                      [&](Range rows) { ApplyReluAndDropout(*dropout, Writable(values), rows); });
    context->mark_dirty({values});
    context->save_for_backward({values});
    context->saved_data["scale"] = dropout->scale();
    return values;
  }

  // The result is positive exactly where both the ReLU and the mask let a value through.
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const at::Tensor passed =
        at::threshold_backward(gradients.front(), context->get_saved_variables().front(), 0);
    const double scale = context->saved_data["scale"].toDouble();
    return {scale == 1 ? passed : passed.mul_(scale), {}};
  }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

void ForRowsInParallel(int64_t rows, int64_t width, absl::FunctionRef<void(Range)> work) {
  constexpr int64_t kMinValuesPerThread = 1 << 15;
  at::parallel_for(0, rows, kMinValuesPerThread / width + 1,
                   [&](int64_t begin, int64_t end) { work({begin, end}); });
}

at::Tensor Propagate(const SparseMatrix& sparse, const at::Tensor& dense) {
  return PropagateFunction::apply(dense.contiguous(), &sparse);
}

at::Tensor ReluAndDropout(const at::Tensor& values, const Dropout& dropout) {
  return ReluAndDropoutFunction::apply(values, &dropout);
}

}  // namespace khop
