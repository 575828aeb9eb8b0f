#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"

namespace khop {

template <typename T>
bool ParseWhole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

// Digit by digit, since a double would lose the nanoseconds of a present-day time.
inline std::optional<absl::int128> ScaleDecimal(std::string_view text, char point, int64_t unit) {
  const std::string_view whole = text.substr(0, text.find(point));
  int64_t count = 0;
  if (!ParseWhole(whole, count)) return std::nullopt;
  absl::int128 scaled = absl::int128(count) * unit;
  const int sign = whole.starts_with('-') ? -1 : 1;
  for (const char digit : text.substr(std::min(whole.size() + 1, text.size()))) {
    if (!absl::ascii_isdigit(digit)) return std::nullopt;
    scaled += (unit /= 10) * sign * (digit - '0');
  }
  return scaled;
}

}  // namespace khop
