#pragma once

#include <algorithm>

#include "ingest/tables/row_filter.h"
#include "ingest/tables/table_file.h"

namespace khop {

// The first lines of a text file, from which its layout is guessed.
struct TextSample {
  struct Line {
    int64_t number = 0;
    std::string_view text;
    std::vector<std::string> cells;
  };

  std::string_view name;
  const TableOptions& options;
  // The comments above all else, and the first other lines that are not blank.
  std::vector<Line> comments;
  std::vector<Line> lines;
  // What has been read beyond those.
  std::string_view rest;
  Dialect dialect;

  size_t CountNames(const std::vector<std::string>& cells) const {
    return options.is_column_name ? std::ranges::count_if(cells, options.is_column_name) : 0;
  }
  bool IsId(std::string_view cell) const { return options.is_id && options.is_id(cell); }

  // The error for a line that could be `what`.
  absl::Status Ask(const Line& line, std::string_view what) const {
    return Invalid(name, ", line ", line.number, ": ", Quoted(line.text), " could be ", what);
  }
};

// Sets the dialect's delimiter and columns, and splits the lines.
absl::Status ChooseDelimiter(TextSample& sample);

// Call after `ChooseDelimiter`.
absl::StatusOr<bool> HasDecimalCommas(const TextSample& sample);

struct TableHead {
  // Empty if there is no header.
  std::vector<std::string> names;
  int64_t title_lines = 0;
  // The number of the last line that is no part of the rows, or 0.
  int64_t last_line = 0;
};

// Call after `ChooseDelimiter`.
absl::StatusOr<TableHead> FindHead(const TextSample& sample);

}  // namespace khop
