#include "ingest/tables/parse.h"

#include <arrow/util/utf8.h>
#include <arrow/util/value_parsing.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/decimal.h"
#include "ingest/tables/cells.h"

namespace khop {
namespace {

std::optional<absl::int128> ParseCount(std::string_view text, int64_t unit, bool decimal_comma) {
  if (const auto exact = ScaleDecimal(text, decimal_comma ? ',' : '.', unit)) return exact;
  double count = 0;
  if (!ParseReal(text, decimal_comma, count) || !(std::abs(count) < 1e20)) return std::nullopt;
  return absl::int128(std::round(static_cast<long double>(count) * unit));
}

std::optional<absl::int128> ParseFormatted(std::string_view text, std::string_view format) {
  if (format == kSpreadsheetDays) {
    constexpr int64_t kDay = 86'400 * kNanosecondsPerSecond;
    constexpr int64_t kDaysBefore1970 = 25'569;
    const std::optional<absl::int128> count = ParseCount(text, kDay, absl::StrContains(text, ','));
    return count ? std::optional(*count - kDaysBefore1970 * kDay) : std::nullopt;
  }
  absl::Time time;
  // Abseil's own %Y takes every digit that follows.
  if (!absl::ParseTime(absl::StrReplaceAll(format, {{"%Y", "%E4Y"}}), text, &time, nullptr))
    return std::nullopt;
  const timespec parts = absl::ToTimespec(time);
  return absl::int128(parts.tv_sec) * kNanosecondsPerSecond + parts.tv_nsec;
}

std::optional<absl::int128> ParseIsoTime(std::string_view text) {
  text = absl::StripSuffix(text, " UTC");
  // Seconds first, because Arrow does not check nanoseconds for overflow.
  const size_t point = std::min(text.find('.'), text.size());
  const size_t zone = std::min(text.find_first_not_of(".0123456789", point), text.size());
  const std::string whole = absl::StrCat(text.substr(0, point), text.substr(zone));
  int64_t seconds = 0;
  if (!arrow::internal::ParseTimestampISO8601(whole.data(), whole.size(), arrow::TimeUnit::SECOND,
                                              &seconds)) {
    return std::nullopt;
  }
  const auto fraction =
      ScaleDecimal(absl::StrCat("0", text.substr(point, zone - point)), '.', kNanosecondsPerSecond);
  if (!fraction) return std::nullopt;
  return absl::int128(seconds) * kNanosecondsPerSecond + *fraction;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

std::string PlainName(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(name);
  std::erase_if(plain, [](char c) { return absl::ascii_ispunct(c) || absl::ascii_isspace(c); });
  return plain;
}

bool MeansMissing(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"});
  return text.size() <= 4 && std::ranges::any_of(kWords, [text](std::string_view word) {
           return absl::EqualsIgnoreCase(text, word);
         });
}

bool ParseExactInteger(std::string_view text, int64_t& value) {
  return ParseWhole(text, value) && (text.size() == 1 || text[value > 0 ? 0 : 1] != '0') &&
         (value != 0 || text.size() == 1);
}

std::optional<int64_t> WholeNumber(double value, int mantissa_bits) {
  if (std::abs(value) < std::ldexp(1, mantissa_bits) && value == std::trunc(value)) {
    return static_cast<int64_t>(value);
  }
  return std::nullopt;
}

bool ParseReal(std::string_view text, bool decimal_comma, double& value) {
  if (!decimal_comma && ParseWhole(text, value)) return true;
  text = absl::StripPrefix(absl::StripAsciiWhitespace(text), "+");
  if (MeansMissing(text)) {
    value = NAN;
    return true;
  }
  value = absl::EqualsIgnoreCase(text, "true") ? 1 : 0;
  if (value == 1 || absl::EqualsIgnoreCase(text, "false")) return true;
  if (!decimal_comma) return ParseWhole(text, value);
  return !absl::StrContains(text, '.') &&
         ParseWhole(absl::StrReplaceAll(text, {{",", "."}}), value);
}

absl::StatusOr<int64_t> ParseTime(std::string_view text, const TimeStyle& style,
                                  bool decimal_comma) {
  std::optional<absl::int128> time =
      style.time_format.empty()
          ? ParseCount(text, style.time_unit.value_or(kNanosecondsPerSecond), decimal_comma)
          : ParseFormatted(text, style.time_format);
  if (!time) time = ParseIsoTime(text);
  if (!time && !style.time_format.empty())
    return Invalid(Quoted(text), " does not fit --time-format");
  if (!time) {
    return Invalid(
        Quoted(text),
        " is neither an ISO date nor Unix time; pass its form, as in --time-format %d/%m/%Y");
  }
  if (*time > std::numeric_limits<int64_t>::max() || -*time > std::numeric_limits<int64_t>::max()) {
    return Invalid(Quoted(text),
                   " lies outside the years 1678 to 2261; for milliseconds, pass --time-unit ms");
  }
  return static_cast<int64_t>(*time);
}

}  // namespace khop
