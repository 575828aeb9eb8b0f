#include "trainer/operators/products.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <array>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/random.h"

namespace khop {
namespace {

// Small whole numbers, whose products and sums are exact in any order.
struct Numbers {
  Numbers(int64_t rows, int64_t width, RandomStream& random)
      : values(rows * (width + 3)), matrix{values.data(), rows, width, width + 3} {
    for (float& value : values) value = static_cast<float>(random.Below(9)) - 4;
  }

  std::vector<float> values;
  Matrix<float> matrix;
};

template <typename Check>
void ForRandomShapesOnEachInstructionSet(const Check& check) {
  constexpr std::array<int64_t, 3> kTargets = {HWY_SSE2, HWY_AVX2, HWY_AVX3};
  const int64_t supported = hwy::SupportedTargets();
  const absl::Cleanup restore = [] { hwy::SetSupportedTargetsForTest(0); };
  for (const int64_t target : kTargets) {
    if ((target & supported) == 0) continue;
    hwy::SetSupportedTargetsForTest(target);
    RandomStream random(0);
    for (int trial = 0; trial < 40; ++trial) {
      SCOPED_TRACE(testing::Message() << hwy::TargetName(target) << ", trial " << trial);
      const auto rows = static_cast<int64_t>(1 + random.Below(2 * kGroupRows));
      check(rows, static_cast<int64_t>(1 + random.Below(300)),
            static_cast<int64_t>(1 + random.Below(150)), random);
    }
  }
}

TEST(Products, PanelsGiveThePlainProductAndTouchNothingElse) {
  ForRandomShapesOnEachInstructionSet(
      [](int64_t rows, int64_t inputs, int64_t outputs, RandomStream& random) {
        const Numbers left(rows, inputs, random);
        const Numbers right(inputs, outputs, random);
        const Numbers out(rows, outputs, random);
        const int64_t width = PanelWidth();
        std::vector<float> panels((outputs + width) * inputs);
        std::vector<float> expected = out.values;
        for (int64_t j = 0; j < outputs; ++j) {
          for (int64_t k = 0; k < inputs; ++k) {
            panels[(j / width * inputs + k) * width + j % width] = right.matrix[k][j];
          }
          for (int64_t row = 0; row < rows; ++row) {
            float& sum = expected[row * out.matrix.stride + j] = 0;
            for (int64_t k = 0; k < inputs; ++k) sum += left.matrix[row][k] * right.matrix[k][j];
          }
        }
        Lookahead next;
        next.Add(right.values.data(), std::ssize(right.values));
        MultiplyPanels(left.matrix, panels.data(), out.matrix, next);
        ASSERT_EQ(out.values, expected);
      });
}

TEST(Products, TheMarkedProductCountsExactlyWhatAReluLetThrough) {
  ForRandomShapesOnEachInstructionSet(
      [](int64_t rows, int64_t width, int64_t outputs, RandomStream& random) {
        const int64_t inputs = (width / VectorLanes() + 1) * VectorLanes();
        const Numbers activated(rows, outputs, random);
        const Numbers gradient(rows, outputs, random);
        const Numbers input(rows, inputs, random);
        const Numbers out(outputs, inputs, random);
        std::vector<float> expected = out.values;
        for (int64_t row = 0; row < rows; ++row) {
          for (int64_t j = 0; j < outputs; ++j) {
            for (int64_t k = 0; k < inputs && activated.matrix[row][j] > 0; ++k) {
              expected[j * out.matrix.stride + k] += gradient.matrix[row][j] * input.matrix[row][k];
            }
          }
        }
        std::vector<uint32_t> words(CountGroups(rows) * outputs, ~0U);
        const Matrix<uint32_t> marks{words.data(), CountGroups(rows), outputs};
        MarkPositive(activated.matrix, marks);
        AddMarkedProduct(marks, gradient.matrix, input.matrix, out.matrix);
        ASSERT_EQ(out.values, expected);
      });
}

}  // namespace
}  // namespace khop
