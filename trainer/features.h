#pragma once

#include <span>

#include "base/buffer.h"
#include "graph/schema.h"
#include "trainer/operators/kernels.h"
#include "trainer/scaling.h"

namespace khop {

// The stored values themselves if they are float32, and otherwise a copy in `widened`.
std::span<float> AsFloats(Dtype type, std::span<std::byte> stored, Buffer<float>& widened);

// Turns stored features into a model's input. Threads may share it.
struct FeatureReader {
  Column column;
  // Divides each row by the sum of its magnitudes, unless that is 0.
  bool normalizes_rows = false;
  ColumnScaling scaling;
  // If not empty, as in `FeatureMatch`.
  std::vector<int64_t> places;

  bool changes_nothing() const {
    return column.type == Dtype::kFloat32 && !normalizes_rows && scaling.empty() && places.empty();
  }

  // `stored` has a row for each of `vertices`, and may be overwritten.
  Matrix<float> Read(std::span<std::byte> stored, std::span<const Vertex> vertices,
                     const Dropout& dropout, Buffer<float>& widened) const;
};

}  // namespace khop
