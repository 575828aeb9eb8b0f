#pragma once

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define KHOP_RETURN_IF_ERROR(expression)                              \
  do {                                                                \
    if (absl::Status khop_status = (expression); !khop_status.ok()) { \
      return khop_status;                                             \
    }                                                                 \
  } while (false)

#define KHOP_JOIN_INNER(a, b) a##b
#define KHOP_JOIN(a, b) KHOP_JOIN_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define KHOP_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define KHOP_ASSIGN_OR_RETURN(target, expression) \
  KHOP_ASSIGN_OR_RETURN_AS(KHOP_JOIN(khop_result_, __LINE__), target, expression)

// A message is one line that a user can act on: what failed, where, and the likely remedy.
namespace khop {

template <typename... Parts>
[[gnu::cold]] absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
[[gnu::cold]] absl::Status Refused(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

template <typename... Parts>
[[gnu::cold]] absl::Status Damaged(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

template <typename... Parts>
[[gnu::cold]] absl::Status TimedOut(const Parts&... parts) {
  return absl::DeadlineExceededError(absl::StrCat(parts...));
}

template <typename... Parts>
[[gnu::cold]] absl::Status SystemError(std::error_code error, const Parts&... parts) {
  return {absl::ErrnoToStatusCode(error.value()), absl::StrCat(parts..., ": ", error.message())};
}

inline std::error_code LastError() { return {errno, std::generic_category()}; }

// Puts `context` in front of a failure's message.
template <typename... Parts>
absl::Status Within(const absl::Status& status, const Parts&... context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context..., ": ", status.message())};
}

}  // namespace khop
