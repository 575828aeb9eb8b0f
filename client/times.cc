#include "client/times.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "base/decimal.h"

namespace khop {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

template <typename Given>
absl::StatusOr<int64_t> Narrowed(absl::int128 time, const Given& given) {
  if (time > kNoTime && time <= std::numeric_limits<int64_t>::max()) {
    return static_cast<int64_t>(time);
  }
  return Invalid("the time ", given, " lies outside the years 1678 to 2261; ",
                 "a number counts the unit of the graph's own tables");
}

absl::Status CheckUnit(const Schema& schema) {
  if (schema.time_unit != 0) return absl::OkStatus();
  const auto has_times = [](const Table& table) {
    return table.FindColumn(kTimeColumn).has_value();
  };
  if (std::ranges::none_of(schema.tables, has_times)) {
    return Invalid("the graph has no times; import it with --time or --node-time");
  }
  return Invalid("the graph does not know the unit of its times; give dates in place of numbers, ",
                 "or import it again with one unit for all tables");
}

// Python's whole numbers are stored as they are, whatever they count.
absl::Status CheckDates(const Schema& schema) {
  if (schema.time_unit != 1) return absl::OkStatus();
  return Invalid("the graph's times are plain numbers, which may count anything; give numbers");
}

// `text` spells `count`.
absl::StatusOr<int64_t> FromNumber(const Schema& schema, std::string_view text, double count) {
  KHOP_RETURN_IF_ERROR(CheckUnit(schema));
  if (const auto exact = ScaleDecimal(text, '.', schema.time_unit)) return Narrowed(*exact, text);
  if (std::isnan(count)) return Invalid("a time is missing; give every seed one");
  const long double bounded = std::clamp(count, -1e20, 1e20);
  return Narrowed(absl::int128(std::round(bounded * schema.time_unit)), text);
}

}  // namespace

absl::StatusOr<int64_t> FromUserTime(const Schema& schema, int64_t count) {
  KHOP_RETURN_IF_ERROR(CheckUnit(schema));
  if (count == kNoTime) return kNoTime;
  return Narrowed(absl::int128(count) * schema.time_unit, count);
}

absl::StatusOr<int64_t> FromUserTime(const Schema& schema, double count) {
  if (std::isinf(count) && count < 0) return FromUserTime(schema, kNoTime);
  std::array<char, 32> text;
  return FromNumber(schema, {text.data(), std::to_chars(text.begin(), text.end(), count).ptr},
                    count);
}

absl::StatusOr<int64_t> ParseUserTime(const Schema& schema, std::string_view text) {
  if (double count = 0; ParseWhole(text, count)) return FromNumber(schema, text, count);
  for (const char* const format :
       {"%E4Y-%m-%d", "%E4Y-%m-%dT%H:%M", "%E4Y-%m-%dT%H:%M:%E*S", "%E4Y-%m-%d %H:%M:%E*S"}) {
    for (const char* const zone : {"", "%Ez"}) {
      absl::Time time;
      if (!absl::ParseTime(absl::StrCat(format, zone), text, &time, nullptr)) continue;
      KHOP_RETURN_IF_ERROR(CheckDates(schema));
      const timespec parts = absl::ToTimespec(time);
      return Narrowed(absl::int128(parts.tv_sec) * kNanosecondsPerSecond + parts.tv_nsec, text);
    }
  }
  return Invalid("the time '", text, "' is neither a number nor as in 2024-05-31T12:00:00Z");
}

absl::StatusOr<std::vector<int64_t>> ParseUserTimes(const Schema& schema,
                                                    std::span<const std::string> texts,
                                                    size_t seeds) {
  if (texts.size() > 1 && texts.size() != seeds) {
    return Invalid("there are ", texts.size(), " times for ", seeds,
                   " seeds; give one for each or one for all");
  }
  std::vector<int64_t> times;
  for (const std::string& text : texts) {
    KHOP_ASSIGN_OR_RETURN(const int64_t time, ParseUserTime(schema, text));
    times.insert(times.end(), texts.size() == 1 ? seeds : 1, time);
  }
  return times;
}

void ToUserTimes(const Schema& schema, std::span<int64_t> times) {
  const int64_t unit = schema.time_unit;
  if (schema.has_fractional_times) {
    for (int64_t& time : times) {
      auto count = static_cast<double>(static_cast<long double>(time) / unit);
      // A float can lack nanoseconds. Given back as a seed's time, it must not show a later edge.
      if (FromUserTime(schema, count).value_or(time) > time)
        count = std::nextafter(count, -HUGE_VAL);
      time = std::bit_cast<int64_t>(time == kNoTime ? -HUGE_VAL : count);
    }
  } else if (unit > 1) {
    // Downwards, so that a seed's time given back sees the same edges.
    for (int64_t& time : times) {
      time = time == kNoTime ? time : time / unit - static_cast<int64_t>(time % unit < 0);
    }
  }
}

}  // namespace khop
