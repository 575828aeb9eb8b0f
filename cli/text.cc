#include "cli/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace khop {
namespace {

void AddAttributes(const Table& table, TextRows& rows) {
  if (table.FindColumn(kFeaturesColumn)) {
    const Column& features = table.GetColumn(kFeaturesColumn);
    rows.push_back({"  features", absl::StrCat(features.width, " x ", NameOf(features.type))});
  }
  std::vector<std::string_view> others = {kWeightColumn, kTimeColumn};
  std::erase_if(others, [&](std::string_view column) { return !table.FindColumn(column); });
  if (!others.empty()) rows.push_back({"  with", absl::StrJoin(others, ", ")});
}

void AddType(const Schema& schema, const VertexType& type, TextRows& rows) {
  const Table& table = schema.tables[type.table];
  rows.push_back({"vertices", FormatCounts({{type.name, table.rows()}})});
  if (type.text_table) rows.push_back({"  ids", "text"});
  AddAttributes(table, rows);
  const bool has_targets = table.FindColumn(kTargetsColumn).has_value();
  if (!type.classes.empty()) {
    rows.push_back({"  classes", Grouped(std::ssize(type.classes)) +
                                     (has_targets ? ", several for a vertex" : "")});
  } else if (has_targets) {
    rows.push_back({"  targets", Grouped(table.GetColumn(kTargetsColumn).width)});
  }
  NamedCounts splits;
  for (const Split& split : type.splits)
    splits.emplace_back(split.name, schema.tables[split.table].rows());
  rows.push_back({"  splits", splits.empty() ? "none" : FormatCounts(splits)});
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    if (absl::ascii_iscntrl(c) || c == '\\') {
      shown += absl::CHexEscape({&c, 1});
    } else {
      shown += c;
    }
  }
  return shown;
}

std::string Grouped(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int64_t at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string FormatCounts(const NamedCounts& counts) {
  return absl::StrJoin(counts, "  ", [](std::string* out, const auto& each) {
    absl::StrAppend(out, Printable(each.first), "=", Grouped(each.second));
  });
}

std::string FormatTable(const TextRows& rows, size_t text_columns) {
  std::vector<int> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&text, "%*s  ", i < text_columns ? -widths[i] : widths[i], row[i]);
    }
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return text;
}

std::string FormatSchema(const Schema& schema, const SchemaDetails& details) {
  TextRows rows = {{"fingerprint", schema.fingerprint}};
  const auto add_details = [&](const std::vector<TextRows>& all, size_t i) {
    if (!all.empty()) rows.insert(rows.end(), all[i].begin(), all[i].end());
  };
  for (size_t i = 0; i < schema.types.size(); ++i) {
    AddType(schema, schema.types[i], rows);
    add_details(details.types, i);
  }
  for (size_t i = 0; i < schema.relations.size(); ++i) {
    const Relation& relation = schema.relations[i];
    const Table& table = schema.tables[relation.table];
    rows.push_back({"edges", FormatCounts({{relation.name, table.rows()}})});
    if (schema.types.size() > 1) {
      rows.push_back(
          {"  from", Printable(absl::StrCat(schema.types[relation.source_type].name, " to ",
                                            schema.types[relation.destination_type].name))});
    }
    AddAttributes(table, rows);
    add_details(details.relations, i);
  }
  rows.push_back({"chunks", Grouped(schema.chunks())});
  return FormatTable(rows, 2);
}

}  // namespace khop
