// Tells a text file's titles and header from its rows.
#include <ranges>

#include "absl/strings/ascii.h"
#include "ingest/tables/parse.h"
#include "ingest/tables/text_sample.h"

namespace khop {
namespace {

constexpr size_t kMaxTitleLines = 50;
constexpr std::string_view kHeaderOrRow = "a header or a row; pass --header or --no-header";

using Line = TextSample::Line;
using Words = std::vector<std::string>;

// Whether it is a number or a time, which a column's name hardly ever is.
bool IsValue(std::string_view cell) {
  double number = 0;
  return std::ranges::any_of(cell, absl::ascii_isdigit) &&
         (ParseReal(cell, false, number) || ParseReal(cell, true, number) || IsBracketed(cell) ||
          ParseTime(cell, {}, false).ok());
}

// A data frame heads the columns that have no names with 0, 1, 2 and so on.
bool ValuesCountFromZero(const Words& cells) {
  int64_t next = 0;
  return std::ranges::all_of(cells, [&](const std::string& cell) {
    return !IsValue(cell) || cell == absl::StrCat(next++);
  });
}

class HeadFinder {
 public:
  explicit HeadFinder(const TextSample& sample)
      : sample_(sample),
        lines_(sample.lines),
        width_(sample.dialect.columns),
        told_(sample.options.text.header) {}

  absl::StatusOr<TableHead> Find() const {
    if (told_ == false || lines_.empty()) return TableHead();
    if (const std::optional<size_t> named = FindNamedHeader()) {
      if (!told_ && CouldBeRow(*named)) return sample_.Ask(lines_[*named], kHeaderOrRow);
      return HeaderAt(*named);
    }
    size_t first = 0;
    while (first < lines_.size() && IsTitle(first)) ++first;
    if (first == lines_.size()) first = 0;
    const Line& line = lines_[first];
    if (line.cells.size() != width_) return TableHead();
    if (told_) {
      if (ValuesCountFromZero(line.cells) || !std::ranges::all_of(line.cells, IsValue))
        return HeaderAt(first);
      return sample_.Ask(line,
                         "a row in spite of --header; give each file its own setting in a schema");
    }
    if (const std::optional<TableHead> head = HeaderInComments(); head && first == 0) return *head;
    const std::optional<bool> is_header = IsHeader(first);
    if (!is_header) return sample_.Ask(line, kHeaderOrRow);
    if (*is_header) return HeaderAt(first);
    // Among rows of text alone, a short line is as likely a broken row as a title.
    if (first == 0 || std::ranges::none_of(line.cells, IsValue)) return TableHead();
    return TableHead{{}, static_cast<int64_t>(first), line.number - 1};
  }

 private:
  TableHead HeaderAt(size_t index) const {
    return {lines_[index].cells, static_cast<int64_t>(index), lines_[index].number};
  }

  // A title fills one cell at most, and that is the first.
  bool Fills(const Words& cells) const {
    return cells.size() == width_ &&
           (width_ == 1 || std::ranges::any_of(cells | std::views::drop(1), &std::string::size));
  }

  // Whether one of its cells is a known id, or comes again further down.
  bool HoldsData(size_t index) const {
    const Words& cells = lines_[index].cells;
    return std::ranges::any_of(cells, [&](const std::string& cell) {
      const auto has_it = [&](const Line& line) {
        return line.cells != cells && std::ranges::contains(line.cells, cell);
      };
      return !cell.empty() &&
             (sample_.IsId(cell) ||
              (!IsValue(cell) && std::ranges::any_of(lines_.subspan(index + 1), has_it)));
    });
  }

  // One word such as "to" or "id" is little proof.
  bool CouldBeRow(size_t index) const {
    const Words& cells = lines_[index].cells;
    return sample_.CountNames(cells) < 2 && (HoldsData(index) || !ValuesCountFromZero(cells) ||
                                             std::ranges::count_if(cells, IsValue) == 1);
  }

  bool IsTitle(size_t index) const {
    const Words& cells = lines_[index].cells;
    return !cells.empty() && !Fills(cells) && !IsValue(cells.front()) && !HoldsData(index);
  }

  std::optional<size_t> FindNamedHeader() const {
    for (size_t i = 0; i < std::min(lines_.size(), kMaxTitleLines); ++i) {
      if (sample_.CountNames(lines_[i].cells) < (Fills(lines_[i].cells) ? 1 : 2)) continue;
      // It has values in the columns where the row after the header has them.
      const auto resembles_row = [&](const Line& line) {
        return i + 1 < lines_.size() && Fills(line.cells) &&
               std::ranges::equal(line.cells, lines_[i + 1].cells, {}, IsValue, IsValue);
      };
      if (std::ranges::any_of(lines_.first(i), resembles_row)) break;
      return i;
    }
    return std::nullopt;
  }

  // Whether there are lines below `first`, and each passes `test` in some one column.
  bool SomeColumnBelow(size_t first, const auto& test) const {
    for (size_t column = 0; column < width_ && first + 1 < lines_.size(); ++column) {
      const auto passes = [&](const Line& line) {
        return line.cells.size() != width_ || test(line.cells[column]);
      };
      if (!MeansMissing(lines_[first].cells[column]) &&
          std::ranges::all_of(lines_.subspan(first + 1), passes))
        return true;
    }
    return false;
  }

  // For a line that has none of the usual names.
  std::optional<bool> IsHeader(size_t first) const {
    const Words& cells = lines_[first].cells;
    const size_t values = std::ranges::count_if(cells, IsValue);
    const bool has_index = cells.front().empty() && width_ > 1;
    if (ValuesCountFromZero(cells) && values + (has_index ? 1 : 0) == width_) {
      if (has_index && values > 1) return true;
      // Many lists of edges begin with 0,1.
      if (has_index || values > 2 || SomeColumnBelow(first, std::not_fn(IsValue)))
        return std::nullopt;
    }
    if (values > 0 || HoldsData(first) || std::ranges::all_of(cells, MeansMissing)) return false;
    if (SomeColumnBelow(first, IsValue)) return true;
    return std::nullopt;
  }

  // As `numpy.savetxt` and SNAP write it.
  std::optional<TableHead> HeaderInComments() const {
    for (const Line& comment :
         sample_.comments | std::views::reverse | std::views::take(kMaxTitleLines)) {
      for (const char delimiter : {sample_.dialect.delimiter, ' '}) {
        Words cells = SplitLine(comment.text.substr(1), {.delimiter = delimiter});
        if (cells.size() != width_ || sample_.CountNames(cells) < std::min<size_t>(width_, 2))
          continue;
        return TableHead{std::move(cells), 0, comment.number};
      }
    }
    return std::nullopt;
  }

  const TextSample& sample_;
  std::span<const Line> lines_;
  size_t width_;
  std::optional<bool> told_;
};

}  // namespace

absl::StatusOr<TableHead> FindHead(const TextSample& sample) { return HeadFinder(sample).Find(); }

}  // namespace khop
