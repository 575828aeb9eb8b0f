#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace arrow::csv {
struct ParseOptions;
}

namespace khop {

struct Dialect {
  // A space stands for any run of spaces and tabs.
  char delimiter = ',';
  bool quotes = true;
  // If unset, a line that may be either a comment or a row is an error.
  std::optional<bool> comments;
  bool keep_empty_rows = false;
  bool refuse_gaps = false;
  size_t columns = 0;

  // For what `RowFilter` puts out.
  arrow::csv::ParseOptions ForArrow() const;
};

// Rows that Arrow can parse, each ending in a line break, and the line on which each began.
struct RowText {
  std::string text;
  std::vector<int64_t> lines;
};

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kCommentOrRow =
    "a comment or a row; pass --comments or --no-comments";

bool StartsAsComment(std::string_view line);
// Whether it is the line of dashes that SQL shells draw under a header.
bool IsRule(std::string_view line);

// Takes the first line off `lines`.
std::string_view TakeLine(std::string_view& lines);

// The step in front of Arrow's parser: it drops blank lines and comments, and the spaces around
// quotes, and turns runs of spaces into one.
class RowFilter {
 public:
  // `line` is the number of the last line that is not to be fed.
  RowFilter(const Dialect& dialect, int64_t line) : dialect_(dialect), line_(line) {}

  // Appends the rows that these lines complete. An error starts with "line N".
  absl::Status Feed(std::string_view lines, RowText& out);
  // Fails if a quote is still open.
  absl::Status Finish() const;

 private:
  absl::StatusOr<bool> IsRow(std::string_view line) const;
  // Whether Arrow can take the line as it is.
  bool IsTidy(std::string_view line) const;
  absl::Status Respace(std::string_view line);
  bool IsPadding(char c) const;

  Dialect dialect_;
  int64_t line_;
  bool has_rows_ = false;
  bool after_blank_ = false;
  bool in_quotes_ = false;
  // Of the current row, which goes on over several lines while a quote is open.
  std::string row_;
  int64_t first_line_ = 0;
  size_t column_ = 0;
};

// The cells of one line, or none if it is malformed.
std::vector<std::string> SplitLine(std::string_view line, Dialect dialect);

// What a cell that has no quotes means: no padding, and nothing for the `\N` of SQL dumps.
inline std::string_view BareCell(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell == "\\N" ? std::string_view() : cell;
}

}  // namespace khop
