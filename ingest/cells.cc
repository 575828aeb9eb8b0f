#include "ingest/cells.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace khop {
namespace {

template <typename T>
bool ParseWhole(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

}  // namespace

std::string Quoted(std::string_view text) {
  constexpr size_t kMaxShown = 40;
  const std::string_view shown = text.substr(0, kMaxShown);
  return absl::StrCat("'",
                      IsUtf8(shown) ? absl::Utf8SafeCHexEscape(shown) : absl::CHexEscape(shown),
                      text.size() > kMaxShown ? "...'" : "'");
}

bool IsUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

std::string_view WithoutZeroFraction(std::string_view cell) {
  const std::string_view whole = absl::StripSuffix(cell, ".0");
  // Above 2^53 the float that was written has lost digits.
  constexpr int64_t kExact = int64_t{1} << 53;
  int64_t value = 0;
  return whole.size() < cell.size() && ParseWhole(whole, value) && -kExact < value && value < kExact
             ? whole
             : cell;
}

absl::StatusOr<UserId> ParseId(std::string_view cell) {
  if (cell.empty()) return Invalid("the id is empty");
  const std::string_view text = WithoutZeroFraction(cell);
  int64_t id = 0;
  if (!ParseWhole(text, id))
    return Invalid(Quoted(cell), " is not an id, which is a 64-bit integer");
  if (text.size() > 1 && absl::StripPrefix(text, "-").starts_with('0')) {
    return Invalid("the id ", Quoted(cell), " would lose its leading zeros; write it as ", id);
  }
  return UserId{id};
}

absl::StatusOr<SplitIndex> ParseSplit(std::string_view cell) {
  const std::string name = absl::AsciiStrToLower(cell);
  if (name.empty() || name == "none") return kNoSplit;
  if (name == "train" || name == "training") return 0;
  if (name == "val" || name == "valid" || name == "validation") return 1;
  if (name == "test") return 2;
  return Invalid(Quoted(cell), " is not train, val, test or empty");
}

absl::Status NumberParser::Parse(std::string_view cell, float& value) {
  if (cell.empty()) return Invalid("the feature is empty; fill it in or drop the column");
  std::string_view text = absl::StripPrefix(cell, "+");
  if (allow_comma_) {
    seen_point_ |= absl::StrContains(text, '.');
    if (absl::StrContains(text, ',')) {
      seen_comma_ = true;
      respelled_ = text;
      std::ranges::replace(respelled_, ',', '.');
      text = respelled_;
    }
    if (seen_point_ && seen_comma_) {
      return Invalid("with ", Quoted(cell), " the file's numbers have both commas and points; ",
                     "save it without thousands separators");
    }
  }
  // Through a double, so that a value too small for a float becomes 0 and not an error.
  double wide = 0;
  if (!ParseWhole(text, wide)) {
    return Invalid(Quoted(cell),
                   " is not a number; every column but id, label and split is a feature");
  }
  value = static_cast<float>(wide);
  if (!std::isfinite(value)) return Invalid(Quoted(cell), " is not a finite 32-bit float");
  return absl::OkStatus();
}

}  // namespace khop
