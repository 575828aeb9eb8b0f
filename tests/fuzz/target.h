#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace khop::fuzz {

struct Target {
  std::string_view name;
  // Inputs that the product accepts, from which the fuzzer starts.
  std::vector<std::string> (*seeds)();
  // Returns the product's verdict on the input, and throws if the product breaks a promise.
  absl::Status (*run)(std::string_view input);
};

// NOLINTBEGIN(readability-identifier-naming): constants, though not constexpr.
extern const Target kGraph;
extern const Target kImport;
extern const Target kParsers;
extern const Target kRequests;
// NOLINTEND(readability-identifier-naming)
inline constexpr std::array kTargets = {&kGraph, &kImport, &kParsers, &kRequests};

inline void Require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(absl::StrCat("broken promise: ", promise));
}

inline void RequireOk(const absl::Status& status) { Require(status.ok(), status.message()); }

template <typename T>
T Required(absl::StatusOr<T> result) {
  RequireOk(result.status());
  return *std::move(result);
}

}  // namespace khop::fuzz
