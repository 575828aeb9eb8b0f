#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "base/buffer.h"
#include "graph/ids.h"

// The models' own loops. Each adds in a fixed order and treats rows apart, so that threads can
// share a matrix in any way without changing a bit of the result.
namespace khop {

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// A view of rows that lie `stride` values apart.
template <typename T>
struct Matrix {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t width = 0;
  int64_t stride = width;

  T* operator[](int64_t row) const { return data + row * stride; }
  Matrix Rows(Range range) const { return {(*this)[range.begin], range.size(), width, stride}; }
  Matrix Columns(int64_t first, int64_t count) const { return {data + first, rows, count, stride}; }
  operator Matrix<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, width, stride};
  }
};

// Row r has the entries [offsets[r], offsets[r + 1]). An entry has a weight for each head.
struct SparseView {
  const int64_t* offsets = nullptr;
  const int32_t* columns = nullptr;
  const float* weights = nullptr;
  int64_t rows = 0;
  int64_t heads = 1;
  // If set, where each entry's row of the dense factor lies, in place of that matrix.
  const float* const* addresses = nullptr;

  SparseView Rows(Range range) const {
    return {offsets + range.begin, columns, weights, range.size(), heads, addresses};
  }
  const float* RowOf(int64_t entry, Matrix<const float> dense) const {
    return addresses != nullptr ? addresses[entry] : dense[columns[entry]];
  }
};

// Built row by row, within the room given to `Reset`.
class SparseMatrix {
 public:
  void Reset(int64_t rows, int64_t max_entries);
  void Add(int64_t column, float weight) {
    columns_[entries_] = static_cast<int32_t>(column);
    weights_[entries_++] = weight;
  }
  void EndRow() { offsets_[++rows_] = entries_; }

  // Becomes the transpose of the heads of `other`, stacked, which has `columns` columns.
  void Transpose(const SparseView& other, int64_t columns);
  // Moves column c to `places[c]`.
  void Renumber(std::span<const int64_t> places);

  SparseView view() const { return {offsets_.data(), columns_.data(), weights_.data(), rows_}; }

 private:
  Buffer<int64_t> offsets_;
  Buffer<int32_t> columns_;
  Buffer<float> weights_;
  int64_t rows_ = 0;
  int64_t entries_ = 0;
};

// out = sparse * dense, by the weights of one head. A wider `out` takes several rows side by side.
// The rows of the first `fetched` entries are in a cache already.
void Multiply(const SparseView& sparse, int64_t head, Matrix<const float> dense, Matrix<float> out,
              int64_t fetched = 0);

// The gradient of `Multiply` by the weights of that head, laid out as they are.
void MultiplyBackward(const SparseView& sparse, int64_t head, Matrix<const float> dense,
                      Matrix<const float> gradient, float* out);

// A mask that depends on the key, the vertex and the column, and so not on the batch or the rank.
struct Dropout {
  float rate = 0;
  uint64_t key = 0;

  float scale() const { return 1 / (1 - rate); }
  // A value stays if its 32 random bits reach this.
  uint32_t threshold() const { return static_cast<uint32_t>(static_cast<double>(rate) * 0x1p32); }
};

// MurmurHash3's finaliser makes the masks. Its 32-bit products vectorise on every x86-64, unlike
// those of `Mix`.
inline constexpr uint32_t kMurmurFirst = 0x85ebca6b;
inline constexpr uint32_t kMurmurSecond = 0xc2b2ae35;

// `vertices` has the vertex of each row.
void ApplyDropout(const Dropout& dropout, const Vertex* vertices, Matrix<float> values);

// values = dropout(relu(values + bias))
void Activate(const float* bias, const Dropout& dropout, const Vertex* vertices,
              Matrix<float> values);

// After `Activate`, a value is positive exactly where the gradient passes. Marks keep that as a bit
// for each value: a word for each column of each group of rows.
inline constexpr int64_t kGroupRows = 30;
constexpr int64_t CountGroups(int64_t rows) { return (rows + kGroupRows - 1) / kGroupRows; }
void MarkPositive(Matrix<const float> values, Matrix<uint32_t> marks);

// out = scale * gradient where it is marked, and 0 elsewhere.
void KeepMarked(Matrix<const uint32_t> marks, float scale, Matrix<const float> gradient,
                Matrix<float> out);

void AddToRows(const float* bias, Matrix<float> values);
void AddRowsTo(Matrix<const float> values, float* sums);

}  // namespace khop
