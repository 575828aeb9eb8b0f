#include "cli/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace khop {
namespace {

std::string FormatCounts(const NamedCounts& counts) {
  return absl::StrJoin(counts, "  ", [](std::string* out, const auto& each) {
    absl::StrAppend(out, each.first, "=", Grouped(each.second));
  });
}

}  // namespace

std::string Grouped(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int64_t at = std::ssize(text) - 3; at > 0; at -= 3) text.insert(at, ",");
  return text;
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t text_columns) {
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

std::string FormatSchema(const Schema& schema) {
  std::vector<std::vector<std::string>> rows = {{"fingerprint", schema.fingerprint}};
  for (const VertexType& type : schema.types) {
    const Table& table = schema.tables[type.table];
    rows.push_back({"vertices", FormatCounts({{type.name, table.rows()}})});
    if (table.FindColumn(kFeaturesColumn)) {
      const Column& features = table.GetColumn(kFeaturesColumn);
      rows.push_back({"  features", absl::StrCat(features.width, " x ", NameOf(features.type))});
    }
    if (!type.classes.empty()) rows.push_back({"  classes", Grouped(std::ssize(type.classes))});
    NamedCounts splits;
    for (const Split& split : type.splits) {
      splits.emplace_back(split.name, schema.tables[split.table].rows());
    }
    rows.push_back({"  splits", splits.empty() ? "none" : FormatCounts(splits)});
  }
  for (const Relation& relation : schema.relations) {
    rows.push_back(
        {"edges", FormatCounts({{relation.name, schema.tables[relation.table].rows()}})});
  }
  rows.push_back({"chunks", Grouped(schema.chunks())});
  return FormatTable(rows, 2);
}

std::string FormatStats(const ClusterStats& stats) {
  std::vector<std::vector<std::string>> rows = {
      {"shard", "address", "state", "vertices", "edges", "training", "requests", "sampled edges"}};
  for (const ServerStats& server : stats.servers) {
    auto& row = rows.emplace_back(
        std::vector{server.shard.ToString(), server.address, std::string(server.state())});
    if (!server.serving) continue;
    row.insert(row.end(), {FormatCounts(server.vertices), FormatCounts(server.edges),
                           Grouped(server.training_vertices), Grouped(server.requests),
                           Grouped(server.sampled_edges)});
  }
  return FormatTable(rows, 3);
}

}  // namespace khop
