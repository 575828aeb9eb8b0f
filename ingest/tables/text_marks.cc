// Guesses a text file's delimiter and decimal mark.
#include <re2/re2.h>

#include <map>

#include "ingest/tables/text_sample.h"

namespace khop {
namespace {

using Line = TextSample::Line;

struct Fit {
  char delimiter = ',';
  // The commonest number of cells, and the lines that have it.
  size_t width = 1;
  size_t lines = 0;
  // Whether it reveals a header of known names.
  bool named = false;
};

Fit SplitAt(char delimiter, TextSample& sample) {
  sample.dialect.delimiter = delimiter;
  std::map<size_t, size_t> counts;
  for (Line& line : sample.lines) {
    line.cells = SplitLine(line.text, sample.dialect);
    if (!line.cells.empty()) ++counts[line.cells.size()];
  }
  Fit fit{delimiter};
  for (const auto [width, lines] : counts) {
    if (lines >= fit.lines) fit = {delimiter, width, lines};
  }
  fit.named = std::ranges::any_of(sample.lines, [&](const Line& line) {
    return line.cells.size() > 1 &&
           sample.CountNames(line.cells) >= (line.cells.size() == fit.width ? 1 : 2);
  });
  return fit;
}

// Then the spaces in later lines belong to ids such as "New York".
bool StartsWithOneCell(const TextSample& sample) {
  const std::string first(BareCell(sample.lines.front().text));
  const bool is_word = first.find_first_of(" \t") == std::string::npos;
  return (is_word && sample.CountNames({first}) > 0) || sample.IsId(first);
}

bool AnyCellIs(const TextSample& sample, std::string_view pattern) {
  const RE2 cell(absl::StrCat(R"((?m)(^|;)[ "]*[-+]?()", pattern, R"()[ "]*(;|$))"));
  return RE2::PartialMatch(sample.rest, cell) ||
         std::ranges::any_of(sample.lines,
                             [&](const Line& line) { return RE2::PartialMatch(line.text, cell); });
}

constexpr std::string_view kWithDecimalComma = R"(\d*,\d+([eE][-+]?\d+)?)";

absl::StatusOr<char> GuessDelimiter(TextSample& sample) {
  const size_t half = sample.lines.size() / 2;
  const auto score = [half](const Fit& fit) {
    return (fit.width > 1 ? fit.lines : 0) + (fit.named ? half + 1 : 0);
  };
  Fit best;
  std::optional<char> rival;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    const Fit fit = SplitAt(delimiter, sample);
    if (score(fit) > std::max(half, score(best))) {
      best = fit;
      rival.reset();
    } else if (score(fit) > half && score(fit) == score(best)) {
      rival = delimiter;
    }
  }
  // Spaces come last, since they may be padding.
  if (score(best) == 0)
    return !StartsWithOneCell(sample) && score(SplitAt(' ', sample)) > half ? ' ' : ',';
  // Cells seldom hold tabs, and commas between semicolons may be decimal.
  if (!rival || best.delimiter == '\t' ||
      (best.delimiter == ';' && rival == ',' && AnyCellIs(sample, kWithDecimalComma))) {
    return best.delimiter;
  }
  return sample.Ask(sample.lines.front(),
                    absl::StrCat("split at ", Quoted({&best.delimiter, 1}), " or at ",
                                 Quoted({&*rival, 1}), "; pass --delimiter"));
}

}  // namespace

absl::Status ChooseDelimiter(TextSample& sample) {
  const std::optional<char> told = sample.options.text.delimiter;
  KHOP_ASSIGN_OR_RETURN(const char delimiter,
                        told ? absl::StatusOr<char>(*told) : GuessDelimiter(sample));
  sample.dialect.columns = SplitAt(delimiter, sample).width;
  std::erase_if(sample.lines, [&](const Line& line) {
    return !sample.options.keep_empty_rows && !line.cells.empty() &&
           std::ranges::count(line.cells, "") == line.cells.size();
  });
  return absl::OkStatus();
}

absl::StatusOr<bool> HasDecimalCommas(const TextSample& sample) {
  if (sample.options.text.decimal_comma) return *sample.options.text.decimal_comma;
  if (sample.dialect.delimiter != ';') return false;
  // Where semicolons are usual, so is "1.200" for 1200.
  constexpr std::string_view kSurelyDecimal =
      R"((0?|\d{4,})[.,]\d+|\d+[.,](\d\d?|\d{4,}|\d+[eE][-+]?\d+))";
  if (AnyCellIs(sample, R"([1-9]\d{0,2}[.,]\d{3})") && !AnyCellIs(sample, kSurelyDecimal)) {
    return Invalid(sample.name,
                   ": numbers such as 1.200 or 1,200 could have decimals or thousands; pass ",
                   "--decimal-point or --decimal-comma, or save them without thousands separators");
  }
  return AnyCellIs(sample, kWithDecimalComma);
}

}  // namespace khop
