#include <ATen/ATen.h>

#include <limits>

#include "base/random.h"
#include "trainer/operators/attention.h"
#include "trainer/operators/operators.h"

namespace khop {
namespace {

// LibTorch computes on signed integers only. Their sums and products wrap to the same bits, and a
// shift needs a mask.
at::Tensor ShiftRight(const at::Tensor& x, int bits) {
  const int64_t kept = (int64_t{1} << (8 * x.element_size() - bits)) - 1;
  return x.bitwise_right_shift(bits).bitwise_and_(kept);
}

at::Tensor Fold(const at::Tensor& x, int bits) { return ShiftRight(x, bits).bitwise_xor_(x); }

// Derive(key, vertex) for each.
at::Tensor KeysOf(uint64_t key, const at::Tensor& vertices) {
  const auto word = [](uint64_t bits) { return static_cast<int64_t>(bits); };
  at::Tensor x = (vertices + 1) * word(kGoldenGamma) + word(key);
  x = Fold(x, 30) * word(0xbf58476d1ce4e5b9);
  return Fold(Fold(x, 27) * word(0x94d049bb133111eb), 31);
}

// The factors of `ApplyDropout`, for a column of keys and their `columns`.
at::Tensor MaskOf(const Dropout& dropout, const at::Tensor& keys, const at::Tensor& columns) {
  const auto word = [](uint32_t bits) { return static_cast<int32_t>(bits); };
  constexpr int32_t kSign = std::numeric_limits<int32_t>::min();
  const at::Tensor strides = ShiftRight(keys, 32).to(at::kInt).bitwise_or_(1);
  at::Tensor x = (columns.to(at::kInt) * strides).add_(keys.to(at::kInt));
  x = Fold(x, 16).mul_(word(kMurmurFirst));
  x = Fold(x, 13).mul_(word(kMurmurSecond));
  const at::Tensor stays = Fold(x, 16).bitwise_xor_(kSign).ge(word(dropout.threshold()) ^ kSign);
  return stays.to(at::kFloat).mul_(dropout.scale());
}

at::Tensor Multiply(const Block& block, const at::Tensor& weights, const at::Tensor& input) {
  constexpr int kSum = 0;
  // An empty product that still leads the backward pass to both.
  if (block.rows() == 0) return input.narrow(0, 0, 0) * weights.sum();
  return std::get<0>(at::embedding_bag(input.contiguous(), block.columns, block.offsets,
                                       /*scale_grad_by_freq=*/false, kSum, /*sparse=*/false,
                                       weights.contiguous(), /*include_last_offset=*/true));
}

class PortableOperators final : public Operators {
 public:
  using Operators::Operators;

  at::Tensor Convolve(const Block& block, const at::Tensor& input, const at::Tensor& weight,
                      const at::Tensor& bias, const Activation& activation) const override {
    const at::Tensor sums = Multiply(block, block.weights, input);
    const at::Tensor product = Project(sums.view({block.destinations(), weight.size(1)}), weight);
    return Activate(block, product + bias, activation);
  }

  at::Tensor Propagate(const Block& block, const at::Tensor& weights, const at::Tensor& input,
                       Heads heads) const override {
    const int64_t width = input.size(1) / weights.size(1);
    std::vector<at::Tensor> results;
    results.reserve(weights.size(1));
    for (int64_t head = 0; head < weights.size(1); ++head) {
      results.push_back(
          Multiply(block, weights.select(1, head),
                   heads == Heads::kSplitInput ? input.narrow(1, head * width, width) : input));
    }
    return at::stack(results);
  }

  at::Tensor Attend(const Block& block, const at::Tensor& scores,
                    const Dropout& dropout) const override {
    const int64_t heads = scores.size(1) / 2;
    const int64_t entries = block.columns.size(0);
    const at::Tensor rows = at::repeat_interleave(block.offsets.diff(), std::optional(entries));
    const at::Tensor starts = block.offsets.index_select(0, rows);
    at::Tensor logits = at::leaky_relu(
        scores.narrow(1, 0, heads).index_select(0, block.columns) +
            scores.narrow(1, heads, heads).index_select(0, block.columns.index_select(0, starts)),
        kAttentionSlope);
    if (entries == 0) return logits;
    const auto of_own_row = [&](const at::Tensor& values, std::string_view reduction) {
      return at::segment_reduce(values, reduction, {}, {}, block.offsets, 0, /*unsafe=*/true)
          .index_select(0, rows);
    };
    const at::Tensor powers = (logits - of_own_row(logits.detach(), "max")).exp();
    at::Tensor shares = powers / of_own_row(powers, "sum");
    if (dropout.rate == 0) return shares;
    const at::Tensor places = at::arange(entries * heads, rows.options()).view({entries, heads});
    const at::Tensor keys = KeysOf(dropout.key, block.vertices).index_select(0, rows);
    return shares * MaskOf(dropout, keys.unsqueeze(1), places - starts.unsqueeze(1) * heads);
  }

  at::Tensor Activate(const Block& block, const at::Tensor& values,
                      const Activation& activation) const override {
    return activation ? Drop(*activation, block.vertices, values.relu()) : values;
  }
};

}  // namespace

at::Tensor Drop(const Dropout& dropout, const at::Tensor& vertices, const at::Tensor& values) {
  if (dropout.rate == 0) return values;
  return values * MaskOf(dropout, KeysOf(dropout.key, vertices).unsqueeze(1),
                         at::arange(values.size(1), vertices.options()));
}

std::unique_ptr<Operators> NewPortableOperators(Arithmetic arithmetic) {
  return std::make_unique<PortableOperators>(arithmetic);
}

}  // namespace khop
