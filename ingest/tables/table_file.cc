#include "ingest/tables/table_file.h"

namespace khop {

std::string TableInfo::Describe(size_t column) const {
  const bool named = has_header && column < header.size();
  return absl::StrCat("column ", column + 1,
                      named ? absl::StrCat(" (", Quoted(header[column]), ")") : "");
}

absl::Status CheckColumnCount(std::string_view file, size_t columns) {
  if (columns <= kMaxColumns) return absl::OkStatus();
  return Invalid(file, " has ", columns, " columns, and import takes at most ", kMaxColumns);
}

}  // namespace khop
