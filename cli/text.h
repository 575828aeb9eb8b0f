#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/server_stats.h"
#include "graph/schema.h"

// Results as people read them.
namespace khop {

// "1,234,567"
std::string Grouped(int64_t count);

// With escapes for control characters and backslashes, so that it fills one cell of one line.
std::string Printable(std::string_view text);

// "paper=4,019  author=7,167"
std::string FormatCounts(const NamedCounts& counts);

using TextRows = std::vector<std::vector<std::string>>;

// The first row is the heading. The first `text_columns` are set left, the rest right.
std::string FormatTable(const TextRows& rows, size_t text_columns);

// Further rows for each vertex type and each relation, or for none.
struct SchemaDetails {
  std::vector<TextRows> types;
  std::vector<TextRows> relations;
};

std::string FormatSchema(const Schema& schema, const SchemaDetails& details = {});

}  // namespace khop
