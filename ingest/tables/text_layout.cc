#include "ingest/tables/text_layout.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "ingest/tables/line_reader.h"
#include "ingest/tables/parse.h"
#include "ingest/tables/text_formats.h"
#include "ingest/tables/text_sample.h"

namespace khop {
namespace {

absl::Status TakeLines(TextSample& sample) {
  constexpr size_t kSampledLines = 100;
  const TextOptions& told = sample.options.text;
  for (int64_t number = 1; !sample.rest.empty() && sample.lines.size() < kSampledLines; ++number) {
    const TextSample::Line line{number, TakeLine(sample.rest)};
    const std::string_view text = absl::StripAsciiWhitespace(line.text);
    if (number <= told.skip_lines || text.empty() || IsRule(text)) continue;
    if (StartsAsComment(text) && told.comments != false) {
      if (sample.lines.empty()) sample.comments.push_back({number, text});
      continue;
    }
    KHOP_RETURN_IF_ERROR(CheckText(sample.name, number, line.text));
    sample.lines.push_back(line);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TextLayout> FindLayout(const std::string& name, std::string_view first_lines,
                                      const TableOptions& options) {
  TextSample sample{.name = name,
                    .options = options,
                    .rest = first_lines,
                    .dialect = {.quotes = options.text.quotes,
                                .comments = options.text.comments,
                                .keep_empty_rows = options.keep_empty_rows,
                                .refuse_gaps = options.refuse_gaps}};
  KHOP_RETURN_IF_ERROR(TakeLines(sample));
  TextLayout layout{.info = {.name = name}, .dialect = sample.dialect, .nulls = options.text.nulls};
  const std::string_view banner = sample.comments.empty() ? "" : sample.comments.front().text;
  if (IsMatrixMarket(banner)) {
    const TextSample::Line size = sample.lines.empty() ? TextSample::Line() : sample.lines.front();
    layout.leading_lines = size.number;
    KHOP_RETURN_IF_ERROR(ReadMatrixMarketHead(banner, size.text, layout));
    return layout;
  }
  if (sample.lines.empty()) {
    if (banner.empty() || options.text.comments) return layout;
    return sample.Ask(sample.comments.front(), kCommentOrRow);
  }
  KHOP_RETURN_IF_ERROR(ChooseDelimiter(sample));
  KHOP_ASSIGN_OR_RETURN(TableHead head, FindHead(sample));
  KHOP_ASSIGN_OR_RETURN(layout.decimal_comma, HasDecimalCommas(sample));
  layout.dialect = sample.dialect;
  layout.leading_lines = std::max(options.text.skip_lines, head.last_line);
  TableInfo& info = layout.info;
  info.title_lines = head.title_lines;
  info.has_header = !head.names.empty();
  info.header =
      info.has_header ? std::move(head.names) : std::vector<std::string>(sample.dialect.columns);
  KHOP_RETURN_IF_ERROR(CheckColumnCount(name, layout.dialect.columns = info.header.size()));
  ReadGraphLearnTypes(layout);
  ReadKonectHead(banner, layout);
  return layout;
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
