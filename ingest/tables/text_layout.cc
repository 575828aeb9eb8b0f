#include "ingest/tables/text_layout.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/parse.h"
#include "ingest/tables/text_formats.h"

namespace khop {
namespace {

constexpr size_t kSampledLines = 100;
constexpr size_t kMaxTitleLines = 50;

using Words = std::vector<std::string>;

struct Line {
  int64_t number = 0;
  std::string_view text;
  Words cells;
};

// Whether it is a number or a time, which a column's name hardly ever is.
bool IsValue(std::string_view cell) {
  double number = 0;
  return std::ranges::any_of(cell, absl::ascii_isdigit) &&
         (ParseReal(cell, false, number) || ParseReal(cell, true, number) || IsBracketed(cell) ||
          ParseTime(cell, 1, false).ok());
}

size_t CountFilled(const Words& cells) { return cells.size() - std::ranges::count(cells, ""); }

// "0,1,2" and ",0,1" are how a data frame heads columns that have no names.
bool CountsFromZero(const Words& cells) {
  const size_t first = cells.front().empty() ? 1 : 0;
  for (size_t i = first; i < cells.size(); ++i) {
    if (cells[i] != absl::StrCat(i - first)) return false;
  }
  return cells.size() >= 3;
}

class LayoutFinder {
 public:
  LayoutFinder(std::string name, std::string_view text, const TableOptions& options)
      : options_(options), rest_(text) {
    layout_.info.name = std::move(name);
    layout_.dialect = {.quotes = options.text.quotes,
                       .comments = options.text.comments,
                       .keep_empty_rows = options.keep_empty_rows};
    layout_.leading_lines = options.text.skip_lines;
  }

  absl::StatusOr<TextLayout> Find() && {
    KHOP_RETURN_IF_ERROR(Sample());
    if (!comments_.empty() && IsMatrixMarket(comments_.front().text)) {
      const Line size = lines_.empty() ? Line{} : lines_.front();
      layout_.leading_lines = size.number;
      KHOP_RETURN_IF_ERROR(ReadMatrixMarketHead(comments_.front().text, size.text, layout_));
      return std::move(layout_);
    }
    if (lines_.empty()) return std::move(layout_);
    ChooseDelimiter();
    KHOP_RETURN_IF_ERROR(FindFirstRow());
    TableInfo& info = layout_.info;
    KHOP_RETURN_IF_ERROR(CheckColumnCount(info.name, width_));
    info.header.resize(layout_.dialect.columns = width_);
    ReadGraphLearnTypes(layout_);
    if (!comments_.empty()) ReadKonectHead(comments_.front().text, layout_);
    layout_.decimal_comma = options_.text.decimal_comma || HasDecimalCommas();
    return std::move(layout_);
  }

 private:
  absl::Status Sample() {
    for (int64_t number = 1; !rest_.empty() && lines_.size() < kSampledLines; ++number) {
      const Line line{number, TakeLine(rest_)};
      const std::string_view text = absl::StripAsciiWhitespace(line.text);
      if (number <= options_.text.skip_lines || text.empty()) continue;
      if (StartsAsComment(text) && options_.text.comments != false) {
        if (lines_.empty()) comments_.push_back({number, text});
        continue;
      }
      KHOP_RETURN_IF_ERROR(CheckText(layout_.info.name, number, line.text));
      lines_.push_back(line);
    }
    return absl::OkStatus();
  }

  size_t CountNames(const Words& cells) const {
    return options_.is_column_name ? std::ranges::count_if(cells, options_.is_column_name) : 0;
  }

  // Sets `width_` to the commonest, and returns how well the delimiter fits.
  size_t SplitAt(char delimiter) {
    layout_.dialect.delimiter = delimiter;
    std::map<size_t, size_t> counts;
    size_t most = 0;
    for (Line& line : lines_) {
      line.cells = SplitLine(line.text, layout_.dialect);
      if (line.cells.empty() || ++counts[line.cells.size()] < most) continue;
      if (std::exchange(most, counts[line.cells.size()]) < most || line.cells.size() > width_) {
        width_ = line.cells.size();
      }
    }
    const bool named = std::ranges::any_of(lines_, [&](const Line& line) {
      return line.cells.size() > 1 &&
             CountNames(line.cells) >= (line.cells.size() == width_ ? 1 : 2);
    });
    return (width_ > 1 ? most : 0) + (named ? lines_.size() / 2 + 1 : 0);
  }

  // Then the spaces in later lines belong to ids such as "New York".
  bool StartsWithOneCell() const {
    const std::string_view first = BareCell(lines_.front().text);
    const bool is_word = first.find_first_of(" \t") == std::string_view::npos;
    return (is_word && CountNames({std::string(first)}) > 0) ||
           (options_.is_id && options_.is_id(first));
  }

  void ChooseDelimiter() {
    char best = options_.text.delimiter.value_or(',');
    size_t best_fit = lines_.size() / 2;
    // Earlier ones win a tie, since commas may be decimal and spaces may be padding.
    for (const char delimiter : options_.text.delimiter ? std::string_view() : "\t;|, ") {
      if (delimiter == ' ' && (best_fit > lines_.size() / 2 || StartsWithOneCell())) break;
      if (const size_t fit = SplitAt(delimiter); fit > best_fit) {
        best = delimiter;
        best_fit = fit;
      }
    }
    SplitAt(best);
    std::erase_if(lines_, [this](const Line& line) {
      return !options_.keep_empty_rows && !line.cells.empty() && CountFilled(line.cells) == 0;
    });
  }

  // Whether `line` has values in the columns where the row after the header has them.
  bool ResemblesRowAfter(const Line& line, size_t header) const {
    if (header + 1 == lines_.size() || CountFilled(line.cells) < std::min<size_t>(width_, 2))
      return false;
    return std::ranges::equal(line.cells, lines_[header + 1].cells, {}, IsValue, IsValue);
  }

  std::optional<size_t> FindNamedHeader() const {
    for (size_t i = 0; i < std::min(lines_.size(), kMaxTitleLines); ++i) {
      const Words& cells = lines_[i].cells;
      const bool fills =
          cells.size() == width_ && CountFilled(cells) >= std::min<size_t>(width_, 2);
      if (CountNames(cells) < (fills ? 1 : 2)) continue;
      const auto resembles_row = [&](const Line& line) { return ResemblesRowAfter(line, i); };
      if (std::any_of(lines_.begin(), lines_.begin() + i, resembles_row)) break;
      return i;
    }
    return std::nullopt;
  }

  // Whether line `first`, which has none of the usual names, heads the lines below it.
  std::optional<bool> IsHeader(size_t first) const {
    const Words& cells = lines_[first].cells;
    const std::span below = std::span(lines_).subspan(first + 1);
    if (CountsFromZero(cells)) return cells.front().empty() ? std::optional(true) : std::nullopt;
    if (std::ranges::any_of(cells, IsValue)) return false;
    if (options_.is_id && std::ranges::any_of(cells, options_.is_id)) return false;
    if (std::ranges::all_of(cells, MeansMissing)) return false;
    const auto recurs = [&](const std::string& cell) {
      return !cell.empty() && std::ranges::any_of(below, [&](const Line& line) {
        return line.cells != cells && std::ranges::count(line.cells, cell) > 0;
      });
    };
    if (std::ranges::any_of(cells, recurs)) return false;
    for (size_t column = 0; column < width_ && !below.empty(); ++column) {
      const auto has_value = [&](const Line& line) {
        return line.cells.size() != width_ || IsValue(line.cells[column]);
      };
      if (!MeansMissing(cells[column]) && std::ranges::all_of(below, has_value)) return true;
    }
    return std::nullopt;
  }

  absl::Status FindFirstRow() {
    const std::optional<bool> told = options_.text.header;
    if (const std::optional<size_t> named = FindNamedHeader(); named && told != false) {
      return TakeHeader(*named);
    }
    size_t first = 0;
    while (first < lines_.size() && told != false && IsTitle(lines_[first])) ++first;
    if (first == lines_.size()) first = 0;
    if (first == lines_.size() || lines_[first].cells.size() != width_) return absl::OkStatus();
    if (!told && first == 0 && TakeHeaderFromComment()) return absl::OkStatus();
    const std::optional<bool> is_header = told ? told : IsHeader(first);
    if (!is_header) {
      return Invalid(layout_.info.name, ", line ", lines_[first].number, ": ",
                     Quoted(lines_[first].text),
                     " could be a header or a row; pass --header or --no-header");
    }
    if (*is_header) return TakeHeader(first);
    // Among rows of text alone, a short line is as likely a broken row as a title.
    if (first > 0 && std::ranges::any_of(lines_[first].cells, IsValue)) {
      layout_.info.title_lines = static_cast<int64_t>(first);
      layout_.leading_lines = lines_[first].number - 1;
    }
    return absl::OkStatus();
  }

  bool IsTitle(const Line& line) const {
    const bool is_short =
        line.cells.size() != width_ || (width_ > 1 && CountFilled(line.cells) == 1);
    return is_short && !line.cells.empty() && !IsValue(line.cells.front());
  }

  absl::Status TakeHeader(size_t index) {
    layout_.info.has_header = true;
    layout_.info.header = lines_[index].cells;
    layout_.info.title_lines = static_cast<int64_t>(index);
    layout_.leading_lines = lines_[index].number;
    width_ = lines_[index].cells.size();
    return absl::OkStatus();
  }

  // As `numpy.savetxt` and SNAP write it.
  bool TakeHeaderFromComment() {
    if (comments_.empty()) return false;
    const Words cells = SplitLine(comments_.back().text.substr(1), layout_.dialect);
    if (cells.size() != width_ || CountNames(cells) < std::min<size_t>(width_, 2)) return false;
    layout_.info.has_header = true;
    layout_.info.header = cells;
    layout_.leading_lines = comments_.back().number;
    return true;
  }

  bool HasDecimalCommas() const {
    static const RE2 kCell(R"((?m)(^|;)[ "]*[-+]?\d*,\d+([eE][-+]?\d+)?[ "]*(;|$))");
    const auto has_one = [](const Line& line) { return RE2::PartialMatch(line.text, kCell); };
    return layout_.dialect.delimiter == ';' &&
           (std::ranges::any_of(lines_, has_one) || RE2::PartialMatch(rest_, kCell));
  }

  const TableOptions& options_;
  std::string_view rest_;
  // The comments above all else, and the first other lines that are not blank.
  std::vector<Line> comments_;
  std::vector<Line> lines_;
  size_t width_ = 1;
  TextLayout layout_;
};

}  // namespace

absl::StatusOr<TextLayout> FindLayout(std::string name, std::string_view first_lines,
                                      const TableOptions& options) {
  return LayoutFinder(std::move(name), first_lines, options).Find();
}

absl::Status CheckText(std::string_view file, int64_t line, std::string_view text) {
  if (text.size() > kMaxRowBytes) {
    return Invalid(file, ", line ", line, ": the row is longer than the limit of 16 MiB");
  }
  if (IsUtf8(text) && !absl::StrContains(text, '\0')) return absl::OkStatus();
  return Invalid(file, ", line ", line, ": ", Quoted(text),
                 " is not UTF-8 text; name its encoding, as in --encoding cp1252 or utf-16");
}

}  // namespace khop
