#include "ingest/columns/categories.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "ingest/columns/id_cells.h"

namespace khop {

absl::StatusOr<CategoryColumns::Piece> CategoryColumns::Convert(const Block& block,
                                                                const ColumnList& columns,
                                                                const CellRules& rules) {
  Piece piece;
  for (const size_t column : columns) {
    KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(column));
    cells.SplitLists(rules.list_separator);
    cells.ToTexts();
    const auto empty = std::ranges::find(cells.texts, "");
    if (empty != cells.texts.end() && rules.missing == IfMissing::kError) {
      return cells.At(empty - cells.texts.begin(),
                      Invalid("the category is empty; with --missing zero it sets no indicator"));
    }
    piece.push_back(std::move(cells));
  }
  return piece;
}

absl::Status CategoryColumns::Add(const Cells& cells, size_t i, uint32_t column, bool as_indices) {
  Names& names = names_[column];
  const size_t before = names.size();
  if (size_t index = 0; as_indices && absl::SimpleAtoi(cells.texts[i], &index)) {
    while (names.size() <= std::min(index, kMaxIndicators)) names.Add(absl::StrCat(names.size()));
  }
  // "1.0" is how 1 is saved in a column that has gaps.
  int64_t integer = 0;
  const bool is_integer = ParseIntegerCell(cells, i, integer);
  marks_.push_back(
      {column, is_integer ? names.Add(absl::StrCat(integer)) : names.Add(cells.texts[i])});
  indicators_ += names.size() - before;
  if (indicators_ <= kMaxIndicators) return absl::OkStatus();
  return cells.At(i, Invalid(Quoted(cells.texts[i]), " would pass the limit of ", kMaxIndicators,
                             " indicator features"));
}

absl::Status CategoryColumns::Append(const Piece& piece, bool as_indices) {
  names_.resize(piece.size());
  for (size_t row = 0; !piece.empty() && row < piece[0].rows(); ++row) {
    for (uint32_t column = 0; column < piece.size(); ++column) {
      const Cells& cells = piece[column];
      for (size_t i = cells.BeginOf(row); i < cells.EndOf(row); ++i) {
        if (!cells.texts[i].empty()) KHOP_RETURN_IF_ERROR(Add(cells, i, column, as_indices));
      }
    }
    ends_.push_back(marks_.size());
  }
  return absl::OkStatus();
}

Matrix CategoryColumns::Finish(const RowChoice& choice, Words columns) && {
  if (indicators_ == 0) return {};
  Matrix matrix;
  std::vector<std::vector<int32_t>> places;
  columns.resize(names_.size());
  for (const Names& names : names_) {
    const std::string& column = columns[places.size()];
    for (int32_t& place : places.emplace_back(names.Ranks())) place += matrix.width;
    matrix.width += names.size();
    matrix.names.resize(matrix.width);
    for (size_t code = 0; code < names.size(); ++code) {
      matrix.names[places.back()[code]] = {column, FeatureName::Kind::kCategory, names.all()[code]};
    }
  }
  matrix.values.assign(choice.size() * matrix.width, 0);
  for (size_t i = 0; i < choice.size(); ++i) {
    if (!choice.Has(i)) continue;
    for (uint64_t mark = choice[i] == 0 ? 0 : ends_[choice[i] - 1]; mark < ends_[choice[i]];
         ++mark) {
      matrix.values[i * matrix.width + places[marks_[mark].column][marks_[mark].code]] = 1;
    }
  }
  return matrix;
}

}  // namespace khop
