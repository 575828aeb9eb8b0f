#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <variant>

#include "base/files.h"

namespace khop {

// A mapped NumPy array of little-endian numbers with one or two dimensions. A vector is a column.
class NpyFile {
 public:
  template <typename T>
  struct Matrix {
    const T* data;
    int64_t row_stride;
    int64_t column_stride;

    T operator()(int64_t row, int64_t column) const {
      return data[row * row_stride + column * column_stride];
    }
  };
  using AnyMatrix = std::variant<Matrix<int8_t>, Matrix<int16_t>, Matrix<int32_t>, Matrix<int64_t>,
                                 Matrix<uint8_t>, Matrix<uint16_t>, Matrix<uint32_t>,
                                 Matrix<uint64_t>, Matrix<float>, Matrix<double>>;

  static absl::StatusOr<NpyFile> Open(const Path& path);

  const std::string& name() const { return name_; }
  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  // Valid while this object or a copy of it lives.
  const AnyMatrix& values() const { return values_; }

  void Transpose();

  // Says where `status` arose, by the array's own indices.
  absl::Status At(int64_t row, int64_t column, const absl::Status& status) const;

 private:
  MappedFile file_;
  std::string name_;
  int64_t rows_ = 0;
  int64_t columns_ = 1;
  bool transposed_ = false;
  AnyMatrix values_;
};

}  // namespace khop
