#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "absl/strings/str_join.h"
#include "base/status.h"

// The trainer's named alternatives, spelled as flags and saved runs spell them.
namespace khop {

template <typename Choice>
inline constexpr std::nullptr_t kSpellings = nullptr;

template <typename... Names>
constexpr std::array<std::string_view, sizeof...(Names)> Spelled(Names... names) {
  return {names...};
}

enum class Architecture : uint8_t { kGcn, kSage, kGat };
template <>
inline constexpr auto kSpellings<Architecture> = Spelled("gcn", "sage", "gat");

enum class Norm : uint8_t { kNone, kLayer, kBatch };
template <>
inline constexpr auto kSpellings<Norm> = Spelled("none", "layer", "batch");

enum class Standardize : uint8_t { kAuto, kOn, kOff };
template <>
inline constexpr auto kSpellings<Standardize> = Spelled("auto", "on", "off");

enum class Precision : uint8_t { kFloat32, kBFloat16 };
template <>
inline constexpr auto kSpellings<Precision> = Spelled("fp32", "bf16");

enum class DeviceKind : uint8_t { kAuto, kCpu, kCuda };
template <>
inline constexpr auto kSpellings<DeviceKind> = Spelled("auto", "cpu", "cuda");

enum class Metric : uint8_t { kAuto, kAccuracy, kAuc, kAveragePrecision, kF1, kRmse };
template <>
inline constexpr auto kSpellings<Metric> = Spelled("auto", "accuracy", "auc", "ap", "f1", "rmse");

template <typename Choice>
std::string Spell(Choice choice) {
  return std::string(kSpellings<Choice>[static_cast<size_t>(choice)]);
}

template <typename Choice>
absl::StatusOr<Choice> ParseChoice(std::string_view text) {
  const auto& names = kSpellings<Choice>;
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<Choice>(found - names.begin());
  return Invalid("'", text, "' is not one of ", absl::StrJoin(names, ", "));
}

}  // namespace khop
