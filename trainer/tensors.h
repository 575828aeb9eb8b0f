#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace khop {

// A tensor over memory that it does not own.
template <typename T>
at::Tensor ViewAsTensor(const T* values, at::IntArrayRef size) {
  return at::from_blob(const_cast<T*>(values), size, c10::CppTypeToScalarType<T>::value);
}

// Of a contiguous tensor on the CPU.
template <typename T>
std::span<T> SpanOf(const at::Tensor& tensor) {
  return {tensor.data_ptr<T>(), static_cast<size_t>(tensor.numel())};
}

inline bool AreFinite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace khop
