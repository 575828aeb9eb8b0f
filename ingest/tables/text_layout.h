#pragma once

#include <string_view>

#include "ingest/tables/row_filter.h"
#include "ingest/tables/table_file.h"

namespace khop {

struct TextLayout {
  TableInfo info;
  Dialect dialect;
  std::vector<std::string> nulls;
  bool decimal_comma = false;
  // Those that are skipped, titles, and the header.
  int64_t leading_lines = 0;
};

// Works a text file's layout out from its first lines, and fails where they could mean two things.
absl::StatusOr<TextLayout> FindLayout(const std::string& name, std::string_view first_lines,
                                      const TableOptions& options);

// Refuses a line that is too long, or is not UTF-8.
absl::Status CheckText(std::string_view file, int64_t line, std::string_view text);

}  // namespace khop
