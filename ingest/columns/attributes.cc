#include "ingest/columns/attributes.h"

#include <cmath>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"

namespace khop {
namespace {

std::string RemedyFor(const Role& role) {
  return absl::StrCat("to leave the column out, pass ", role.flag, " none");
}

absl::StatusOr<std::vector<float>> ReadWeights(const Block& block, const Role& role) {
  if (role.columns.empty()) return std::vector<float>();
  KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(role.columns[0]));
  KHOP_RETURN_IF_ERROR(cells.RequireOneValueEach());
  KHOP_RETURN_IF_ERROR(cells.ToReals(RemedyFor(role)));
  std::vector<float> weights(cells.reals.begin(), cells.reals.end());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (std::isfinite(weights[i])) continue;
    return cells.At(i, Invalid("the weight is empty or not finite; ", RemedyFor(role)));
  }
  return weights;
}

absl::StatusOr<std::vector<int64_t>> ReadTimes(const Block& block, const AttributeRoles& roles,
                                               const TimeStyle& style) {
  if (roles.time.columns.empty()) return std::vector<int64_t>();
  KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(roles.time.columns[0]));
  KHOP_RETURN_IF_ERROR(cells.RequireOneValueEach());
  KHOP_RETURN_IF_ERROR(cells.ToTimes(style, RemedyFor(roles.time)));
  for (size_t i = 0; i < cells.nulls.size(); ++i) {
    if (!cells.nulls[i]) continue;
    if (roles.needs_time) return cells.At(i, Invalid("the time is empty; ", RemedyFor(roles.time)));
    cells.integers[i] = kNoTime;
  }
  return std::move(cells.integers);
}

// Whether a time that was read as Unix seconds would be a recent date in `format`.
bool ResemblesDate(std::string_view format, int64_t time) {
  constexpr int64_t kYear = 31'556'952 * kNanosecondsPerSecond;
  const auto date = ParseTime(absl::StrCat(time / kNanosecondsPerSecond),
                              {.time_format = std::string(format)}, false);
  return date.ok() && *date > (format == kSpreadsheetDays ? 0 : -70 * kYear) && *date < 100 * kYear;
}

}  // namespace

void AttributeRoles::TakeByType(const TableInfo& info, Roles& roles) {
  if (info.types.empty()) return;
  list_separator = ':';
  for (const size_t column : roles.Free()) {
    const std::string& type = info.types.at(column);
    if (type == "string" && features.is_open()) roles.Give(features, {column});
    if ((type == "float" || type == "double") && weight.is_open()) roles.Give(weight, {column});
  }
}

void AttributeColumns::Name(const TableInfo& info, const AttributeRoles& roles) {
  const auto names_of = [&](const Role& role) {
    Words names;
    for (const size_t column : role.columns) {
      names.push_back(info.is_array ? "" : absl::AsciiStrToLower(info.header[column]));
    }
    return names;
  };
  if (number_names_.empty()) number_names_ = names_of(roles.features);
  if (category_names_.empty()) category_names_ = names_of(roles.categorical);
}

absl::StatusOr<Commit> AttributeColumns::Convert(const Block& block, const AttributeRoles& roles) {
  const CellRules rules{source_.list_separator ? source_.list_separator : roles.list_separator,
                        source_.missing};
  KHOP_ASSIGN_OR_RETURN(auto numbers, NumberColumns::Convert(block, roles.features.columns, rules));
  KHOP_ASSIGN_OR_RETURN(auto categories,
                        CategoryColumns::Convert(block, roles.categorical.columns, rules));
  KHOP_ASSIGN_OR_RETURN(auto weights, ReadWeights(block, roles.weight));
  KHOP_ASSIGN_OR_RETURN(auto times, ReadTimes(block, roles, source_));
  return [this, &block, &roles, numbers = std::move(numbers), categories = std::move(categories),
          weights = std::move(weights), times = std::move(times)]() mutable {
    rows_ += block.rows();
    has_features_ = !roles.features.columns.empty() || !categories.empty();
    weights_.append(weights);
    times_.append(times);
    KHOP_RETURN_IF_ERROR(numbers_.Append(block, roles.features.columns, std::move(numbers)));
    return categories_.Append(categories, roles.as_indices);
  };
}

void AttributeColumns::MoveTo(Attributes& attributes, const RowChoice& choice) && {
  Matrix features = SideBySide(std::move(numbers_).Finish(choice, source_.missing, number_names_),
                               std::move(categories_).Finish(choice, category_names_));
  attributes.features = SideBySide(std::move(attributes.features), std::move(features));
  if (!weights_.empty()) attributes.weights = choice.Gather<float>(std::move(weights_), 0);
  if (times_.empty()) return;
  attributes.times = choice.Gather(std::move(times_), kNoTime);
  attributes.time_unit = source_.time_unit.value_or(kNanosecondsPerSecond);
}

absl::Status ReviewTimes(const TableSource& source, std::span<const int64_t> times, Words& notes) {
  auto known = times | std::views::filter([](int64_t time) { return time != kNoTime; });
  if (known.empty()) return absl::OkStatus();
  for (const std::string_view format :
       {std::string_view("%Y%m%d"), std::string_view("%Y"), kSpreadsheetDays}) {
    if (source.time_unit || !source.time_format.empty()) break;
    if (!std::ranges::all_of(known, std::bind_front(ResemblesDate, format))) continue;
    return Invalid(source.name, ": times such as ", known.front() / kNanosecondsPerSecond,
                   " could be dates or Unix seconds; pass --time-format ", format,
                   " or --time-unit s");
  }
  const auto show = [](int64_t time) {
    return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixNanos(time), absl::UTCTimeZone());
  };
  const auto [first, last] = std::ranges::minmax(known);
  notes.push_back(
      absl::StrCat(source.name, ": times run from ", show(first), " to ", show(last), " UTC"));
  return absl::OkStatus();
}

}  // namespace khop
