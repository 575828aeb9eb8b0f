#include "ingest/columns/label_columns.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace khop {
namespace {

// One column of a block. A label that is a name keeps its text.
struct Parsed {
  Cells cells;
  std::vector<double> numbers;
  bool has_bare = false;
};

// A code such as "007", or an integer that a double would round, is a name.
bool ParseNumber(std::string_view text, bool decimal_comma, double& number) {
  if (int64_t integer = 0; !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit) &&
                           (!ParseExactInteger(text, integer) || integer >> 53 != 0)) {
    return false;
  }
  return ParseReal(text, decimal_comma, number) && std::isfinite(number);
}

// Fails for a text that is no number and that cannot be meant as a name.
absl::Status CheckName(std::string_view text, bool decimal_comma, std::optional<LabelKind> kind) {
  double number = 0;
  if (MeansMissing(text) || (kind && kind != LabelKind::kReal)) return absl::OkStatus();
  const bool is_real = ParseReal(text, decimal_comma, number);
  if (is_real ? !std::isfinite(number) : kind.has_value()) {
    return Invalid(Quoted(text),
                   " is not a finite number; correct it, name it with --unlabelled, or pass "
                   "--label-kind class");
  }
  if (is_real || !ParseReal(text, !decimal_comma, number)) return absl::OkStatus();
  return Invalid(Quoted(text), " could be a number, a list or a name; pass ",
                 decimal_comma ? "--decimal-point" : "--decimal-comma, --list-separator ','",
                 " or --label-kind class");
}

absl::StatusOr<Parsed> Parse(const Block& block, size_t column, const VertexSource& source) {
  Parsed parsed;
  Cells& cells = parsed.cells;
  KHOP_ASSIGN_OR_RETURN(cells, block.Read(column));
  const std::optional<LabelKind> kind = source.label_kind;
  const bool are_names = kind && kind != LabelKind::kReal;
  parsed.has_bare = !cells.is_list() && !source.list_separator &&
                    std::ranges::any_of(cells.texts, [](std::string_view text) {
                      return !MeansMissing(text) && !IsBracketed(text);
                    });
  if (kind != LabelKind::kClass) cells.SplitLists(source.list_separator);
  cells.ToTexts();
  for (std::string_view& text : cells.texts) {
    if (std::ranges::contains(source.unlabelled, text)) text = {};
    double number = NAN;
    // As classes, 1.1 and 1.10 differ.
    const bool is_number = ParseNumber(text, cells.decimal_comma, number) &&
                           (!are_names || number == std::trunc(number));
    if (!is_number)
      KHOP_RETURN_IF_ERROR(
          cells.At(parsed.numbers.size(), CheckName(text, cells.decimal_comma, kind)));
    if (is_number && std::abs(number) > std::numeric_limits<float>::max()) {
      return cells.At(parsed.numbers.size(), Invalid(Quoted(text), " is too large for a float32"));
    }
    parsed.numbers.push_back(is_number ? number : NAN);
    if (is_number) text = {};
  }
  return parsed;
}

}  // namespace

void LabelColumns::Begin(const TableInfo& info, const Roles& roles, const ColumnList& columns) {
  if (columns.empty() || !where.empty()) return;
  where = absl::StrCat(info.name, ", ",
                       columns.size() == 1 ? info.Describe(columns[0]) : roles.List(columns));
  for (const size_t column : columns) {
    if (info.has_header) column_names.push_back(info.header[column]);
  }
}

absl::StatusOr<Commit> LabelColumns::Convert(const Block& block, const ColumnList& columns,
                                             const VertexSource& source) {
  std::vector<Parsed> piece;
  for (const size_t column : columns) {
    KHOP_ASSIGN_OR_RETURN(piece.emplace_back(), Parse(block, column, source));
  }
  return [this, piece = std::move(piece)] {
    for (size_t row = 0; !piece.empty() && row < piece[0].cells.rows(); ++row) {
      for (const auto& [cells, numbers, bare] : piece) {
        has_bare_texts |= bare;
        has_lists |= cells.is_list();
        for (size_t i = cells.BeginOf(row); i < cells.EndOf(row); ++i) {
          labels.push_back(
              {numbers[i], cells.texts[i].empty() ? Label::kNoName : names.Add(cells.texts[i])});
        }
      }
      ends.push_back(labels.size());
    }
    return names.size() <= kMaxClasses ? absl::OkStatus() : TooManyClasses();
  };
}

absl::Status LabelColumns::TooManyClasses() const {
  return Invalid(where, " has more than the limit of ", kMaxClasses,
                 " classes; pass --label-kind real, or --label none");
}

}  // namespace khop
