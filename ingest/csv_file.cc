#include "ingest/csv_file.h"

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <deque>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "ingest/cells.h"

namespace khop {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
constexpr size_t kMaxLineBytes = 16 << 20;
constexpr int kMaxLinesAboveHeader = 50;

absl::Status FromArrow(const arrow::Status& status, const Path& path) {
  return status.ok() ? absl::OkStatus()
                     : Invalid("cannot read ", path.native(), ": ", status.message());
}

arrow::Result<std::shared_ptr<arrow::io::InputStream>> OpenStream(const Path& path) {
  ARROW_ASSIGN_OR_RAISE(auto file, arrow::io::ReadableFile::Open(path.native()));
  if (path.extension() != ".gz") return file;
  ARROW_ASSIGN_OR_RAISE(auto gzip, arrow::util::Codec::Create(arrow::Compression::GZIP));
  return arrow::io::CompressedInputStream::Make(gzip.get(), file);
}

arrow::csv::ParseOptions OptionsFor(char delimiter) {
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  // They come back as rows of empty cells, so that rows count lines.
  options.ignore_empty_lines = false;
  return options;
}

// The parser's cells, row by row. A cell that holds a line break is left as it is.
std::vector<std::string_view> CellsOf(const arrow::csv::BlockParser& parser) {
  const size_t columns = std::max(parser.num_cols(), 0);
  std::vector<std::string_view> cells(parser.num_rows() * columns);
  for (int column = 0; column < columns; ++column) {
    size_t place = column;
    std::ignore = parser.VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool) {
      std::string_view& cell = cells[place] = {reinterpret_cast<const char*>(data), size};
      while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
      while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
      place += columns;
      return arrow::Status::OK();
    });
  }
  return cells;
}

std::vector<std::string> SplitLine(std::string_view line, char delimiter) {
  arrow::csv::BlockParser parser(OptionsFor(delimiter));
  uint32_t parsed = 0;
  if (!parser.ParseFinal(line, &parsed).ok()) return {};
  const std::vector<std::string_view> cells = CellsOf(parser);
  return {cells.begin(), cells.end()};
}

bool HasLineBreak(std::string_view cell) {
  return std::ranges::any_of(cell, [](char c) { return c == '\n' || c == '\r'; });
}

}  // namespace

absl::StatusOr<CsvFile> CsvFile::Open(
    const Path& path, absl::FunctionRef<bool(std::span<const std::string>)> is_header,
    std::string_view example) {
  KHOP_RETURN_IF_ERROR(MappedFile::Open(path).status());
  const auto stream = OpenStream(path);
  KHOP_RETURN_IF_ERROR(FromArrow(stream.status(), path));
  CsvFile file;
  file.path_ = path;
  file.stream_ = *stream;
  while (!file.at_end_ && file.pending_.size() < kMaxLineBytes) {
    KHOP_RETURN_IF_ERROR(file.ReadMore());
  }
  std::string_view rest = absl::StripPrefix(file.pending_, "\xEF\xBB\xBF");
  while (!rest.empty() && file.line_++ < kMaxLinesAboveHeader) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    absl::ConsumePrefix(&rest, "\r");
    absl::ConsumePrefix(&rest, "\n");
    for (const char delimiter : {',', ';', '\t', '|'}) {
      file.header_ = SplitLine(line, delimiter);
      if (!is_header(file.header_)) continue;
      file.delimiter_ = delimiter;
      file.pending_.erase(0, file.pending_.size() - rest.size());
      return file;
    }
    file.title_lines_ += absl::StripAsciiWhitespace(line).empty() ? 0 : 1;
  }
  return Invalid(path.native(), ", line 1: expected a header such as `", example,
                 "`, in UTF-8 text, and found ",
                 Quoted(file.pending_.substr(0, file.pending_.find_first_of("\r\n"))));
}

absl::Status CsvFile::ReadMore() {
  const size_t held = pending_.size();
  pending_.resize(held + kBlockBytes);
  const arrow::Result<int64_t> count = stream_->Read(kBlockBytes, pending_.data() + held);
  KHOP_RETURN_IF_ERROR(FromArrow(count.status(), path_));
  pending_.resize(held + *count);
  at_end_ = *count == 0;
  return absl::OkStatus();
}

absl::Status CsvFile::ForEachRow(absl::FunctionRef<absl::Status(Cells)> visit) {
  while (!at_end_ || !pending_.empty()) {
    const int64_t line_before = line_;
    KHOP_RETURN_IF_ERROR(VisitBlock(visit));
    if (line_ > line_before) continue;
    if (at_end_ || pending_.size() > kMaxLineBytes) {
      return Invalid(path_.native(), ", line ", line_ + 1,
                     ": a quote is never closed, or the line is longer than 16 MiB");
    }
    KHOP_RETURN_IF_ERROR(ReadMore());
  }
  return absl::OkStatus();
}

absl::Status CsvFile::VisitBlock(absl::FunctionRef<absl::Status(Cells)> visit) {
  constexpr int kCellsPerBlock = 1 << 16;
  const int columns = static_cast<int>(header_.size());
  std::deque<arrow::csv::InvalidRow> misfits;
  arrow::csv::ParseOptions options = OptionsFor(delimiter_);
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    misfits.push_back(row);
    return arrow::csv::InvalidRowResult::Skip;
  };
  arrow::csv::BlockParser parser(options, columns, line_ + 1, kCellsPerBlock / columns + 1);
  uint32_t parsed = 0;
  // A last CR waits for its LF, which would otherwise count as a line of its own.
  const arrow::Status status = at_end_ ? parser.ParseFinal(pending_, &parsed)
                                       : parser.Parse(absl::StripSuffix(pending_, "\r"), &parsed);
  KHOP_RETURN_IF_ERROR(FromArrow(status, path_));

  const std::vector<std::string_view> all_cells = CellsOf(parser);
  for (Cells rest = all_cells; !rest.empty() || !misfits.empty();) {
    ++line_;
    if (!misfits.empty() && (rest.empty() || misfits.front().number == line_)) {
      const int found = misfits.front().actual_columns;
      if (misfits.front().text.find_first_not_of(" \t\r\n,;") != std::string_view::npos) {
        return At(std::min(found, columns),
                  Invalid("the row has ", found, " cells and the header has ", columns));
      }
      misfits.pop_front();
      continue;
    }
    const Cells row = rest.first(columns);
    rest = rest.subspan(columns);
    // A stray quote in a column that nobody reads would otherwise swallow rows unnoticed.
    if (const auto broken = std::ranges::find_if(row, HasLineBreak); broken != row.end()) {
      return At(broken - row.begin(), Invalid("a quote is not closed on its line"));
    }
    if (!std::ranges::all_of(row, &std::string_view::empty)) KHOP_RETURN_IF_ERROR(visit(row));
  }
  pending_.erase(0, parsed);
  return absl::OkStatus();
}

absl::Status CsvFile::At(size_t column, const absl::Status& status) const {
  if (status.ok()) return status;
  return Within(status, path_.native(), ", line ", line_, ", column ", column + 1,
                column < header_.size() ? absl::StrCat(" (", Quoted(header_[column]), ")") : "");
}

}  // namespace khop
