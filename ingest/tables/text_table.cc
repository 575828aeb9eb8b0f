#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "ingest/tables/arrow_status.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/parse.h"
#include "ingest/tables/text_layout.h"

namespace khop {
namespace {

class TextBlock final : public Block {
 public:
  TextBlock(const TextLayout& layout, RowText rows) : layout_(layout), rows_(std::move(rows)) {}

  absl::Status Decode() override {
    const size_t columns = layout_.dialect.columns;
    absl::Status misfit;
    arrow::csv::ParseOptions options = layout_.dialect.ForArrow();
    options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
      misfit = At(row.number, std::min<size_t>(row.actual_columns, columns),
                  Invalid("the row has ", row.actual_columns, " cells and the ",
                          layout_.info.has_header ? "header has " : "others have ", columns,
                          row.number == 0 && !layout_.info.has_header ? "; see --skip-lines" : ""));
      return arrow::csv::InvalidRowResult::Error;
    };
    parser_.emplace(arrow::system_memory_pool(), options, columns, /*first_row=*/0, rows());
    uint32_t parsed = 0;
    const arrow::Status status = parser_->Parse(rows_.text, &parsed);
    KHOP_RETURN_IF_ERROR(misfit);
    KHOP_RETURN_IF_ERROR(FromArrow(status, layout_.info.name));
    if (!IsUtf8(rows_.text) || absl::StrContains(rows_.text, '\0')) return FindForeignBytes();
    FindRepeatedHeaders();
    return absl::OkStatus();
  }

  size_t rows() const override { return rows_.lines.size(); }

  absl::StatusOr<Cells> Read(size_t column) const override {
    Cells cells{.block = this, .column = column, .decimal_comma = layout_.decimal_comma};
    cells.texts = TextsOf(column);
    for (const std::string& null : layout_.nulls)
      std::ranges::replace(cells.texts, null, std::string_view());
    DropHeaders(cells.texts);
    return cells;
  }

  absl::Status At(size_t row, size_t column, const absl::Status& status) const override {
    return Within(status, layout_.info.name, ", line ", rows_.lines[row], ", ",
                  layout_.info.Describe(column));
  }

 private:
  std::vector<std::string_view> TextsOf(size_t column) const {
    std::vector<std::string_view> texts(parser_->num_rows());
    std::ignore = parser_->VisitColumn(
        column, [out = texts.data()](const uint8_t* data, uint32_t size, bool quoted) mutable {
          const std::string_view cell(reinterpret_cast<const char*>(data), size);
          *out++ = quoted && cell != "\\N" ? cell : BareCell(cell);
          return arrow::Status::OK();
        });
    return texts;
  }

  absl::Status FindForeignBytes() const {
    for (size_t column = 0; column < layout_.dialect.columns; ++column) {
      const std::vector<std::string_view> texts = TextsOf(column);
      for (size_t row = 0; row < texts.size(); ++row) {
        KHOP_RETURN_IF_ERROR(CheckText(layout_.info.name, rows_.lines[row], texts[row]));
      }
    }
    return absl::OkStatus();
  }

  // Files that were joined with `cat` repeat their header.
  void FindRepeatedHeaders() {
    const std::vector<std::string>& header = layout_.info.header;
    if (!layout_.info.has_header || !absl::StrContains(rows_.text, header.back())) return;
    is_header_.assign(rows(), true);
    for (size_t column = 0; column < header.size(); ++column) {
      const std::vector<std::string_view> texts = TextsOf(column);
      for (size_t row = 0; row < texts.size(); ++row) {
        if (texts[row] != header[column]) is_header_[row] = false;
      }
      if (!std::ranges::contains(is_header_, true)) return is_header_.clear();
    }
    DropHeaders(rows_.lines);
  }

  template <typename T>
  void DropHeaders(std::vector<T>& by_row) const {
    if (is_header_.empty()) return;
    std::erase_if(by_row, [&](const T& each) { return is_header_[&each - by_row.data()]; });
  }

  const TextLayout& layout_;
  RowText rows_;
  std::optional<arrow::csv::BlockParser> parser_;
  std::vector<bool> is_header_;
};

class TextTable final : public TableFile {
 public:
  TextTable(LineReader reader, TextLayout layout, std::string_view first_lines)
      : reader_(std::move(reader)),
        layout_(std::move(layout)),
        filter_(layout_.dialect, layout_.leading_lines) {
    info_ = layout_.info;
    std::string_view rest = first_lines;
    for (int64_t line = 0; line < layout_.leading_lines && !rest.empty(); ++line) TakeLine(rest);
    pending_ = rest;
  }

  absl::StatusOr<std::unique_ptr<Block>> Next() override {
    RowText rows;
    while (rows.lines.empty()) {
      std::string lines = std::exchange(pending_, {});
      if (lines.empty()) {
        KHOP_ASSIGN_OR_RETURN(lines, reader_.ReadLines());
      }
      const absl::Status status = lines.empty() ? filter_.Finish() : filter_.Feed(lines, rows);
      if (!status.ok()) return Invalid(info_.name, ", ", status.message());
      if (lines.empty()) return nullptr;
    }
    return std::make_unique<TextBlock>(layout_, std::move(rows));
  }

  double share_read() const override { return reader_.share_read(); }

 private:
  LineReader reader_;
  TextLayout layout_;
  RowFilter filter_;
  std::string pending_;
};

}  // namespace

TableOrError OpenText(const Path& path, const TableOptions& options) {
  // Enough for a header and some rows, however wide, below the lines to skip.
  constexpr int64_t kMinLines = 64;
  KHOP_ASSIGN_OR_RETURN(LineReader reader, LineReader::Open(path, options.text.encoding));
  std::string first_lines;
  for (int64_t count = 0;
       count < options.text.skip_lines + kMinLines && first_lines.size() < kMaxRowBytes;) {
    KHOP_ASSIGN_OR_RETURN(const std::string lines, reader.ReadLines());
    if (lines.empty()) break;
    count += std::ranges::count(lines, '\n');
    first_lines += lines;
  }
  KHOP_ASSIGN_OR_RETURN(TextLayout layout, FindLayout(path.native(), first_lines, options));
  return std::make_unique<TextTable>(std::move(reader), std::move(layout), first_lines);
}

}  // namespace khop
