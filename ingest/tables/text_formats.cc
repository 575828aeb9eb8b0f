#include "ingest/tables/text_formats.h"

#include <re2/re2.h>

#include "absl/strings/match.h"

namespace khop {
namespace {

void NameEdgeColumns(size_t count, TextLayout& layout) {
  layout.info.has_header = true;
  layout.info.header = {"src", "dst", "weight", "time"};
  layout.info.header.resize(layout.dialect.columns = count);
  layout.dialect.comments = true;
}

}  // namespace

bool IsMatrixMarket(std::string_view first_comment) {
  return absl::StartsWithIgnoreCase(first_comment, "%%MatrixMarket") ||
         absl::StartsWithIgnoreCase(first_comment, "%MatrixMarket");
}

absl::Status ReadMatrixMarketHead(std::string_view banner, std::string_view size_line,
                                  TextLayout& layout) {
  TableInfo& info = layout.info;
  std::string field;
  std::string symmetry;
  if (!RE2::FullMatch(
          banner, R"((?i)\S+\s+matrix\s+coordinate\s+(real|integer|pattern)\s+(general|symmetric))",
          &field, &symmetry)) {
    return Invalid(info.name, ", line 1: import reads Matrix Market's coordinate form, with real, ",
                   "integer or pattern entries, general or symmetric");
  }
  auto& [rows, columns, entries] = info.matrix_size.emplace();
  if (!RE2::FullMatch(size_line, R"(\s*(\d+)\s+(\d+)\s+(\d+)\s*)", &rows, &columns, &entries)) {
    return Invalid(info.name, ", line ", layout.leading_lines, ": ", Quoted(size_line),
                   " should give the numbers of rows, columns and entries");
  }
  info.undirected = absl::EqualsIgnoreCase(symmetry, "symmetric");
  info.bipartite = rows != columns;
  layout.dialect.delimiter = ' ';
  NameEdgeColumns(absl::EqualsIgnoreCase(field, "pattern") ? 2 : 3, layout);
  return absl::OkStatus();
}

void ReadKonectHead(std::string_view first_comment, TextLayout& layout) {
  std::string kind;
  if (layout.info.has_header || !RE2::FullMatch(first_comment, R"(% (sym|asym|bip) \w+)", &kind)) {
    return;
  }
  layout.info.bipartite = kind == "bip";
  if (kind != "bip") layout.info.undirected = kind == "sym";
  NameEdgeColumns(layout.dialect.columns, layout);
}

void ReadGraphLearnTypes(TextLayout& layout) {
  static const RE2 kCell(R"(([^:]+):\s*(int|int32|long|int64|float|double|string))");
  std::vector<std::string> names;
  std::vector<std::string> types;
  for (const std::string& cell : layout.info.header) {
    if (!RE2::FullMatch(cell, kCell, &names.emplace_back(), &types.emplace_back())) return;
  }
  layout.info.header = std::move(names);
  layout.info.types = std::move(types);
  layout.dialect.quotes = false;
}

}  // namespace khop
