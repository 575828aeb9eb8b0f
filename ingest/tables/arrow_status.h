#pragma once

#include <arrow/result.h>

#include "base/status.h"

namespace khop {

inline absl::Status FromArrow(const arrow::Status& status, std::string_view file) {
  return status.ok() ? absl::OkStatus() : Invalid("cannot read ", file, ": ", status.message());
}

template <typename T>
absl::StatusOr<T> FromArrow(arrow::Result<T> result, std::string_view file) {
  KHOP_RETURN_IF_ERROR(FromArrow(result.status(), file));
  return std::move(result).ValueUnsafe();
}

}  // namespace khop
