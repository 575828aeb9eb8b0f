#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "graph/ids.h"

// The model's own loops, over row-major matrices. Each adds in a fixed order, and works on a range
// of rows or columns, so that threads can share the work without changing a bit of the result.
namespace khop {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;
};

template <typename T>
struct Matrix {
  T* data = nullptr;
  int64_t width = 0;

  T* operator[](int64_t row) const { return data + row * width; }
};

// Row r has the entries [offsets[r], offsets[r + 1]).
struct SparseMatrix {
  Buffer<int64_t> offsets;
  Buffer<uint32_t> columns;
  Buffer<float> weights;

  int64_t rows() const { return std::ssize(offsets) - 1; }
};

// out = sparse * dense, for `rows` of `out`.
void Multiply(const SparseMatrix& sparse, Matrix<const float> dense, Matrix<float> out, Range rows);

// out = transpose(sparse) * dense, for `rows` of `out`.
void MultiplyTransposed(const SparseMatrix& sparse, Matrix<const float> dense, Matrix<float> out,
                        Range rows);

// A mask that depends on the key, the vertex and the column, and so not on the batch or the rank.
struct Dropout {
  float rate = 0;
  uint64_t key = 0;
  // The vertex of each row.
  const Vertex* vertices = nullptr;

  float scale() const { return 1 / (1 - rate); }
};

void ApplyDropout(const Dropout& dropout, Matrix<float> values, Range rows);
void ApplyReluAndDropout(const Dropout& dropout, Matrix<float> values, Range rows);

// Divides each row by the sum of its magnitudes, unless that is 0.
void NormalizeRows(Matrix<float> values, Range rows);

}  // namespace khop
