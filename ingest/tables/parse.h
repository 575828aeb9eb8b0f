#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

// From the text of one cell to its value.
namespace khop {

inline constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

bool IsUtf8(std::string_view text);

inline bool IsBracketed(std::string_view text) {
  return text.starts_with('[') && text.ends_with(']');
}

// A column's name without its case and punctuation: "sourceid" for "Source ID".
std::string PlainName(std::string_view name);

// Whether it is one of the words that programs write where a number is missing, or empty.
bool MeansMissing(std::string_view text);

// Only the one spelling that prints back the same, so not "007" or "+7".
bool ParseExactInteger(std::string_view text, int64_t& value);

// Nothing for a fraction, or for a value so large that a float of these bits may have rounded it.
std::optional<int64_t> WholeNumber(double value, int mantissa_bits);

// A missing value gives NaN, and true and false give 1 and 0.
bool ParseReal(std::string_view text, bool decimal_comma, double& value);

inline constexpr std::string_view kSpreadsheetDays = "spreadsheet";

struct TimeStyle {
  // The nanoseconds that a plain number counts since 1970; by default, seconds.
  std::optional<int64_t> time_unit;
  // As `strptime` takes it, or `kSpreadsheetDays`. It then stands in for Unix time.
  std::string time_format;
};

// To nanoseconds since 1970. ISO 8601 is always understood, in UTC unless it has an offset.
absl::StatusOr<int64_t> ParseTime(std::string_view text, const TimeStyle& style,
                                  bool decimal_comma);

}  // namespace khop
