#include "ingest/columns/numbers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/manifest.h"

namespace khop {
namespace {

size_t Total(const std::vector<size_t>& widths) {
  return std::reduce(widths.begin(), widths.end());
}

bool LacksRow(const Cells& cells, size_t row) {
  const size_t length = cells.EndOf(row) - cells.BeginOf(row);
  return length == 0 || (length == 1 && std::isnan(cells.reals[cells.BeginOf(row)]));
}

absl::Status WrongLength(size_t length, size_t width) {
  return Invalid("it has ", length, " value(s) where other rows have ", width,
                 "; a list of categories belongs in --categorical");
}

absl::StatusOr<size_t> WidthOf(const Cells& cells) {
  size_t width = 0;
  for (size_t row = 0; row < cells.rows() && (width == 0 || cells.is_list()); ++row) {
    if (LacksRow(cells, row)) continue;
    const size_t length = cells.EndOf(row) - cells.BeginOf(row);
    if (width == 0) width = length;
    if (length != width) return cells.block->At(row, cells.column, WrongLength(length, width));
  }
  return width;
}

// Makes NaN of what no float holds.
absl::Status CheckFinite(Cells& cells, IfMissing missing) {
  // Halfway from the largest float to the next power of two.
  constexpr double kLimit = 0x1.ffffffp127;
  constexpr std::string_view kRemedy = "; to fill it in, pass --missing zero or --missing mean";
  for (double& value : cells.reals) {
    if (std::abs(value) < kLimit) continue;
    if (missing == IfMissing::kError || std::isfinite(value)) {
      return cells.At(&value - cells.reals.data(),
                      std::isnan(value)   ? Invalid("the feature is empty or NaN", kRemedy)
                      : std::isinf(value) ? Invalid("the feature is infinite", kRemedy)
                                          : Invalid(value, " is too large for a float32"));
    }
    value = NAN;
  }
  for (size_t row = 0; missing == IfMissing::kError && row < cells.ends.size(); ++row) {
    if (LacksRow(cells, row))
      return cells.block->At(row, cells.column, Invalid("the list is empty", kRemedy));
  }
  return absl::OkStatus();
}

// Makes room for the columns that have held nothing.
template <typename Values>
void Widen(NumberColumns::Rows<Values>& rows, const std::vector<size_t>& widths) {
  if (rows.widths == widths) return;
  Values wide(rows.count * Total(widths), NAN);
  const float* in = rows.values.data();
  float* out = wide.data();
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t column = 0; column < widths.size(); ++column) {
      std::copy_n(in, rows.widths[column], out);
      in += rows.widths[column];
      out += widths[column];
    }
  }
  rows = {rows.count, widths, std::move(wide)};
}

// Returns an indicator for each column that lacks a value in any row.
Matrix FillWithMeans(Matrix& matrix) {
  const size_t rows = matrix.values.size() / matrix.width;
  std::vector<double> sums(matrix.width);
  std::vector<size_t> counts(matrix.width);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; const float value : matrix.RowAt(row)) {
      sums[i] += std::isnan(value) ? 0 : value;
      counts[i++] += std::isnan(value) ? 0 : 1;
    }
  }
  std::vector<std::pair<size_t, size_t>> gappy;
  Matrix indicators;
  for (size_t begin = 0; const FeatureName& name : matrix.names) {
    if (std::ranges::min(std::span(counts).subspan(begin, name.width)) < rows) {
      gappy.emplace_back(begin, begin + name.width);
      indicators.names.push_back({name.column, FeatureName::Kind::kIsMissing});
    }
    begin += name.width;
  }
  indicators.width = std::ssize(gappy);
  for (size_t row = 0; row < rows; ++row) {
    float* const values = &matrix.values[row * matrix.width];
    for (const auto& [begin, end] : gappy) {
      float& indicator = *indicators.values.extend(1) = 0;
      for (size_t i = begin; i < end; ++i) {
        if (!std::isnan(values[i])) continue;
        values[i] = sums[i] / std::max<size_t>(counts[i], 1);
        indicator = 1;
      }
    }
  }
  return indicators;
}

}  // namespace

absl::StatusOr<NumberColumns::Piece> NumberColumns::Convert(const Block& block,
                                                            const ColumnList& columns,
                                                            const CellRules& rules) {
  Piece piece{block.rows()};
  std::vector<Cells> all;
  for (const size_t column : columns) {
    KHOP_ASSIGN_OR_RETURN(Cells cells, block.Read(column));
    cells.SplitLists(rules.list_separator);
    KHOP_RETURN_IF_ERROR(
        cells.ToReals("name the column in --categorical or --ignore, or pass --list-separator"));
    KHOP_RETURN_IF_ERROR(CheckFinite(cells, rules.missing));
    KHOP_ASSIGN_OR_RETURN(piece.widths.emplace_back(), WidthOf(cells));
    all.push_back(std::move(cells));
  }
  const size_t total = Total(piece.widths);
  if (total > kMaxColumnWidth) {
    return block.At(0, columns.back(),
                    Invalid("import takes at most ", kMaxColumnWidth, " features"));
  }
  piece.values.assign(piece.count * total, NAN);
  float* out = piece.values.data();
  for (size_t column = 0; column < all.size(); out += piece.widths[column++]) {
    const Cells& cells = all[column];
    for (size_t row = 0; row < piece.count; ++row) {
      if (LacksRow(cells, row)) continue;
      std::copy_n(&cells.reals[cells.BeginOf(row)], piece.widths[column], out + row * total);
    }
  }
  return piece;
}

absl::Status NumberColumns::Append(const Block& block, const ColumnList& columns, Piece piece) {
  all_.widths.resize(columns.size());
  std::vector<size_t> widths = all_.widths;
  for (size_t i = 0; i < widths.size(); ++i) {
    if (widths[i] == 0) widths[i] = piece.widths[i];
    if (piece.widths[i] == 0 || piece.widths[i] == widths[i]) continue;
    return block.At(0, columns[i], WrongLength(piece.widths[i], widths[i]));
  }
  Widen(all_, widths);
  Widen(piece, widths);
  all_.values.append(piece.values);
  all_.count += piece.count;
  return absl::OkStatus();
}

Matrix NumberColumns::Finish(const RowChoice& choice, IfMissing missing, Words names) && {
  if (all_.widths.empty()) return {};
  std::vector<size_t> widths = all_.widths;
  std::ranges::replace(widths, 0, 1);
  Widen(all_, widths);
  const size_t width = Total(widths);
  Matrix matrix{static_cast<int64_t>(width),
                choice.Gather<float>(std::move(all_.values), NAN, width)};
  names.resize(widths.size());
  for (size_t i = 0; i < widths.size(); ++i) {
    matrix.names.push_back({.column = names[i], .width = static_cast<int64_t>(widths[i])});
  }
  if (missing == IfMissing::kZero)
    std::ranges::replace_if(matrix.values, [](float value) { return std::isnan(value); }, 0);
  if (missing != IfMissing::kMean) return matrix;
  Matrix indicators = FillWithMeans(matrix);
  return SideBySide(std::move(matrix), std::move(indicators));
}

Matrix SideBySide(Matrix left, Matrix right) {
  if (left.width == 0) return right;
  if (right.width == 0) return left;
  Matrix both{left.width + right.width};
  both.names = std::move(left.names);
  both.names.insert(both.names.end(), right.names.begin(), right.names.end());
  for (size_t row = 0; row < left.values.size() / left.width; ++row) {
    both.values.append(left.RowAt(row));
    both.values.append(right.RowAt(row));
  }
  return both;
}

}  // namespace khop
