#include "ingest/tables/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "ingest/tables/parse.h"
#include "ingest/tables/table_file.h"

namespace khop {
namespace {

std::string_view Unquoted(std::string_view item) {
  item = absl::StripAsciiWhitespace(item);
  const bool quoted =
      item.size() >= 2 && item.front() == item.back() && absl::StrContains("'\"", item.front());
  return quoted ? item.substr(1, item.size() - 2) : item;
}

// Python and JSON put commas between the items, and NumPy only spaces.
void AppendBracketed(std::string_view inside, std::vector<std::string_view>& items) {
  const std::string_view separators = absl::StrContains(inside, ',') ? "," : " \n";
  while (!(inside = absl::StripLeadingAsciiWhitespace(inside)).empty()) {
    const size_t past_quote =
        absl::StrContains("'\"", inside.front()) ? inside.find(inside.front(), 1) + 1 : 0;
    const std::string_view item = inside.substr(0, inside.find_first_of(separators, past_quote));
    items.push_back(Unquoted(item));
    inside.remove_prefix(std::min(item.size() + 1, inside.size()));
  }
}

}  // namespace

std::string Quoted(std::string_view text) {
  constexpr size_t kMaxShown = 40;
  const std::string_view shown = text.substr(0, kMaxShown);
  return absl::StrCat("'",
                      IsUtf8(shown) ? absl::Utf8SafeCHexEscape(shown) : absl::CHexEscape(shown),
                      text.size() > kMaxShown ? "...'" : "'");
}

absl::Status Cells::At(size_t i, const absl::Status& status) const {
  if (status.ok()) return status;
  if (!is_list()) return block->At(i, column, status);
  const size_t row = std::ranges::upper_bound(ends, i) - ends.begin();
  if (EndOf(row) - BeginOf(row) == 1) return block->At(row, column, status);
  return block->At(row, column, Within(status, "item ", i - BeginOf(row), " (from 0)"));
}

absl::Status Cells::RequireOneValueEach() const {
  for (size_t row = 0; row < ends.size(); ++row) {
    if (ends[row] != row + 1) return block->At(row, column, Invalid("a list is not one value"));
  }
  return absl::OkStatus();
}

void Cells::SplitLists(std::optional<char> separator) {
  if (!is_text() || is_list() || (!separator && std::ranges::none_of(texts, IsBracketed))) return;
  std::vector<std::string_view> items;
  for (const std::string_view cell : texts) {
    if (IsBracketed(cell)) {
      AppendBracketed(cell.substr(1, cell.size() - 2), items);
      decimal_comma = false;
    } else if (separator) {
      for (const std::string_view item : absl::StrSplit(cell, *separator)) {
        items.push_back(absl::StripAsciiWhitespace(item));
      }
    } else {
      items.push_back(cell);
    }
    ends.push_back(items.size());
  }
  texts = std::move(items);
}

void Cells::ToTexts() {
  if (is_text()) return;
  using Spelling = std::array<char, 24>;
  const auto spellings = std::make_shared<std::vector<Spelling>>(size());
  for (size_t i = 0; i < spellings->size(); ++i) {
    char* const begin = (*spellings)[i].begin();
    char* end = begin;
    if (kind != Kind::kReal) {
      if (!IsNull(i)) end = std::to_chars(begin, begin + sizeof(Spelling), integers[i]).ptr;
    } else if (const std::optional<int64_t> whole = WholeNumber(reals[i], 53)) {
      end = std::to_chars(begin, begin + sizeof(Spelling), *whole).ptr;
    } else if (!std::isnan(reals[i])) {
      end = std::to_chars(begin, begin + sizeof(Spelling), reals[i]).ptr;
    }
    texts.emplace_back(begin, end);
  }
  storage = spellings;
  decimal_comma = false;
  integers.clear();
  reals.clear();
  kind = Kind::kText;
}

absl::Status Cells::ToReals(std::string_view remedy) {
  if (kind == Kind::kTime) return At(0, Invalid("a time is not a number; ", remedy));
  reals.reserve(size());
  for (size_t i = 0; i < integers.size(); ++i) {
    reals.push_back(IsNull(i) ? NAN : static_cast<double>(integers[i]));
  }
  for (size_t i = 0; i < texts.size(); ++i) {
    if (ParseReal(texts[i], decimal_comma, reals.emplace_back())) continue;
    if (ParseReal(texts[i], !decimal_comma, reals.back())) {
      remedy = decimal_comma ? "this file's numbers have decimal commas, so save it without points"
                             : "save it without thousands separators, or if that comma is decimal "
                               "pass --decimal-comma";
    }
    return At(i, Invalid(Quoted(texts[i]), " is not a number; ", remedy));
  }
  texts.clear();
  integers.clear();
  kind = Kind::kReal;
  return absl::OkStatus();
}

absl::Status Cells::ToTimes(const TimeStyle& style, std::string_view remedy) {
  if (kind == Kind::kTime) return absl::OkStatus();
  ToTexts();
  nulls.assign(texts.size(), false);
  integers.resize(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    nulls[i] = MeansMissing(texts[i]);
    if (nulls[i]) continue;
    const absl::StatusOr<int64_t> time = ParseTime(texts[i], style, decimal_comma);
    if (!time.ok()) return At(i, Invalid(time.status().message(), "; ", remedy));
    integers[i] = *time;
  }
  texts.clear();
  kind = Kind::kTime;
  return absl::OkStatus();
}

}  // namespace khop
