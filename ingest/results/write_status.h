#pragma once

#include <arrow/status.h>
#include <arrow/util/io_util.h>

#include "base/status.h"

namespace khop {

// Only the system's reason where there is one, such as "No space left on device".
inline absl::Status FromWrite(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const int error = arrow::internal::ErrnoFromStatus(status);
  if (error == 0) return absl::UnknownError(status.message());
  return {absl::ErrnoToStatusCode(error), std::generic_category().message(error)};
}

}  // namespace khop
