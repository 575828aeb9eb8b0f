#include "ingest/tables/row_filter.h"

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>
#include <arrow/memory_pool.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "ingest/tables/cells.h"
#include "ingest/tables/line_reader.h"

namespace khop {

arrow::csv::ParseOptions Dialect::ForArrow() const {
  arrow::csv::ParseOptions options;
  options.delimiter = delimiter;
  options.quoting = quotes;
  options.newlines_in_values = true;
  return options;
}

bool StartsAsComment(std::string_view line) {
  return line.starts_with('#') || line.starts_with('%');
}

bool IsRule(std::string_view line) {
  return line.starts_with("--") && absl::StrContains(line, "---") &&
         line.find_first_not_of("-+,;| \t") == std::string_view::npos;
}

std::string_view TakeLine(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\n'));
  lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  return line;
}

bool RowFilter::IsPadding(char c) const {
  return c == ' ' || (c == '\t' && dialect_.delimiter != '\t');
}

absl::StatusOr<bool> RowFilter::IsRow(std::string_view line) const {
  const auto is_padding = [this](char c) { return IsPadding(c); };
  const auto is_void = [this](char c) {
    return IsPadding(c) || (c == dialect_.delimiter && !dialect_.keep_empty_rows);
  };
  if (std::ranges::all_of(line, is_void) || IsRule(line)) return false;
  line = {std::ranges::find_if_not(line, is_padding), line.end()};
  if (!StartsAsComment(line)) return true;
  if (dialect_.comments) return !*dialect_.comments;
  // A hashtag is a fine id. Sentences above the table, or among rows that have spaces, are not.
  const bool is_prose = line.size() == 1 || absl::StrContains(" #%", line[1]);
  if ((is_prose && (!has_rows_ || dialect_.delimiter == ' ')) ||
      SplitLine(line, dialect_).size() != dialect_.columns)
    return false;
  return Invalid("line ", line_, ": ", Quoted(line), " could be ", kCommentOrRow);
}

bool RowFilter::IsTidy(std::string_view line) const {
  if (dialect_.delimiter == ' ') {
    char last = ' ';
    for (const char c : line) {
      if (c == '"' || c == '\t' || (std::exchange(last, c) == ' ' && c == ' ')) return false;
    }
    return last != ' ';
  }
  for (size_t open = line.find('"'); open != std::string_view::npos;) {
    const size_t past = line.find('"', open + 1) + 1;
    if (past == 0 || (open > 0 && line[open - 1] != dialect_.delimiter) ||
        (past < line.size() && line[past] != dialect_.delimiter)) {
      return false;
    }
    open = line.find('"', past);
  }
  return true;
}

absl::Status RowFilter::Respace(std::string_view line) {
  enum class State : uint8_t { kBetween, kBare, kClosed };
  State state = State::kBetween;
  const bool by_spaces = dialect_.delimiter == ' ';
  while (!in_quotes_ && !line.empty() && IsPadding(line.front())) line.remove_prefix(1);
  for (const char c : line) {
    if (in_quotes_) {
      in_quotes_ = c != '"';
      state = State::kClosed;
    } else if (by_spaces ? IsPadding(c) : c == dialect_.delimiter) {
      if (by_spaces && state == State::kBetween) continue;
      state = State::kBetween;
      ++column_;
      row_ += dialect_.delimiter;
      continue;
    } else if (state != State::kBare && IsPadding(c)) {
      continue;
    } else if (state != State::kBare && c == '"' && dialect_.quotes) {
      in_quotes_ = true;
    } else if (state == State::kClosed) {
      return Invalid("line ", first_line_, ", column ", column_ + 1,
                     ": text follows a closing quote; double a quote inside ",
                     "quotes, or pass --no-quotes");
    } else {
      state = State::kBare;
    }
    row_ += c;
  }
  if (by_spaces && !in_quotes_ && state == State::kBetween) row_.pop_back();
  if (in_quotes_) row_ += '\n';
  return absl::OkStatus();
}

absl::Status RowFilter::Feed(std::string_view lines, RowText& out) {
  const bool all_tidy =
      dialect_.delimiter != ' ' && !(dialect_.quotes && absl::StrContains(lines, '"'));
  out.text.reserve(out.text.size() + lines.size() + 1);
  while (!lines.empty()) {
    // Files that were joined with `cat` each bring their mark.
    const std::string_view line = absl::StripPrefix(TakeLine(lines), kByteOrderMark);
    ++line_;
    if (!in_quotes_) {
      row_.clear();
      first_line_ = line_;
      column_ = 0;
    }
    if (row_.size() + line.size() > kMaxRowBytes) {
      return Invalid("line ", first_line_, ": ", in_quotes_ ? "a quote is not closed, or " : "",
                     "the row is longer than the limit of 16 MiB");
    }
    if (!in_quotes_ && (line.empty() || !absl::ascii_isalnum(line.front()))) {
      KHOP_ASSIGN_OR_RETURN(const bool is_row, IsRow(line));
      after_blank_ |= BareCell(line).empty() && !is_row;
      if (!is_row) continue;
    }
    if (std::exchange(after_blank_, false) && has_rows_ && dialect_.refuse_gaps &&
        dialect_.columns == 1) {
      return Invalid("line ", line_ - 1,
                     R"(: a blank line could be an empty cell; write "" for one, or remove it)");
    }
    has_rows_ = true;
    const bool is_tidy = !in_quotes_ && (all_tidy || IsTidy(line));
    if (!is_tidy) KHOP_RETURN_IF_ERROR(Respace(line));
    if (in_quotes_) continue;
    out.lines.push_back(first_line_);
    out.text += is_tidy ? line : row_;
    out.text += '\n';
  }
  return absl::OkStatus();
}

absl::Status RowFilter::Finish() const {
  if (!in_quotes_) return absl::OkStatus();
  return Invalid("line ", first_line_, ", column ", column_ + 1,
                 ": a quote is never closed; if quotes are plain text, pass --no-quotes");
}

std::vector<std::string> SplitLine(std::string_view line, Dialect dialect) {
  dialect.comments = false;
  dialect.keep_empty_rows = true;
  RowFilter filter(dialect, 0);
  RowText row;
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), dialect.ForArrow(), -1, -1, 1);
  uint32_t parsed = 0;
  if (!filter.Feed(line, row).ok() || !parser.Parse(row.text, &parsed).ok() ||
      parser.num_rows() != 1) {
    return {};
  }
  std::vector<std::string> cells;
  std::ignore = parser.VisitLastRow([&](const uint8_t* data, uint32_t size, bool /*quoted*/) {
    cells.emplace_back(BareCell({reinterpret_cast<const char*>(data), size}));
    return arrow::Status::OK();
  });
  return cells;
}

}  // namespace khop
