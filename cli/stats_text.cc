#include "cli/stats_text.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace khop {
namespace {

using Cells = std::vector<std::string>;

// "987", "12.3 k" or "4.5 M"
std::string Scaled(double value, std::string_view unit = "") {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"", "k", "M", "G", "T", "P"});
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  const bool is_whole = value >= 99.95 || (prefix == 0 && value == std::round(value));
  return absl::StrFormat("%.*f%s%s%s", is_whole ? 0 : 1, value,
                         prefix == 0 && unit.empty() ? "" : " ", kPrefixes[prefix], unit);
}

std::string Bytes(double bytes) { return Scaled(bytes, "B"); }

std::string Uptime(double seconds) {
  const int64_t whole = std::llround(seconds);
  const int64_t hours = whole / 3600;
  return absl::StrFormat("%s%d:%02d:%02d", hours < 24 ? "" : absl::StrCat(hours / 24, "d "),
                         hours % 24, whole / 60 % 60, whole % 60);
}

// "0.12/0.48/2.1", in milliseconds.
std::string Percentiles(const Latencies& latencies) {
  Cells parts;
  for (const int percent : kReportedPercentiles) {
    const std::optional<double> seconds = Percentile(latencies, percent / 100.0);
    if (!seconds) return "-";
    const double ms = *seconds * 1000;
    parts.push_back(absl::StrFormat("%.*f", ms < 1 ? 2 : ms < 10 ? 1 : 0, ms));
  }
  return absl::StrJoin(parts, "/");
}

// "0/2" for each server, and "0/2#2" for the second of that shard.
Cells LabelsOf(const std::vector<ServerStats>& servers) {
  Cells labels;
  for (size_t i = 0, copy = 1; i < servers.size(); ++i) {
    copy = i > 0 && servers[i - 1].shard == servers[i].shard ? copy + 1 : 1;
    labels.push_back(servers[i].shard.ToString() + (copy > 1 ? absl::StrCat("#", copy) : ""));
  }
  return labels;
}

std::string FormatServers(const ClusterStats& stats) {
  const Cells labels = LabelsOf(stats.servers);
  const auto load_cells = [](const ServerLoad& load) {
    return Cells{Bytes(load.memory_bytes), Grouped(load.active), Grouped(load.queued)};
  };
  TextRows rows = {
      {"shard", "address", "state", "version", "uptime", "memory", "active", "queued"}};
  for (size_t i = 0; const ServerStats& server : stats.servers) {
    Cells& row = rows.emplace_back(
        Cells{labels[i++], Printable(server.address), std::string(server.state())});
    if (!server.serving) continue;
    row.insert(row.end(), {Printable(server.version), Uptime(server.uptime_seconds)});
    std::ranges::copy(load_cells(server), std::back_inserter(row));
    if (server.metrics_url.empty()) continue;
    rows.front().resize(row.size() + 1, "metrics");
    row.push_back(Printable(server.metrics_url));
  }
  for (const ShardSpec shard : stats.missing_shards) {
    if (std::ranges::contains(stats.servers, shard, &ServerStats::shard)) continue;
    const auto later = std::ranges::count_if(
        stats.servers, [&](const ServerStats& each) { return each.shard.index > shard.index; });
    rows.insert(rows.end() - later, {shard.ToString(), "-", "missing"});
  }
  rows.push_back({"total", "", "", "", ""});
  std::ranges::copy(load_cells(stats.total_load), std::back_inserter(rows.back()));
  return FormatTable(rows, 4);
}

// A row of `cells_of(share, load)` for each server that answered, and one for all.
template <typename CellsOf>
std::string FormatFigures(const ClusterStats& stats, Cells heading, size_t text_columns,
                          const CellsOf& cells_of) {
  TextRows rows = {std::move(heading)};
  const auto add = [&](const std::string& label, const GraphShare& share, const ServerLoad& load) {
    Cells& row = rows.emplace_back(cells_of(share, load));
    row.insert(row.begin(), label);
  };
  const Cells labels = LabelsOf(stats.servers);
  for (size_t i = 0; i < labels.size(); ++i) {
    if (stats.servers[i].serving) add(labels[i], stats.servers[i], stats.servers[i]);
  }
  add("total", stats.total_share, stats.total_load);
  return FormatTable(rows, text_columns);
}

std::string FormatShares(const ClusterStats& stats) {
  const Cells heading = {"holds", "vertices", "edges", "splits", "stored"};
  return FormatFigures(stats, heading, 4, [](const GraphShare& share, const ServerLoad& /*load*/) {
    NamedCounts splits;
    for (const auto& [type, counts] : share.splits) {
      for (const auto& [split, count] : counts) {
        splits.emplace_back(share.vertices.size() > 1 ? absl::StrCat(type, ":", split) : split,
                            count);
      }
    }
    return Cells{FormatCounts(share.vertices), FormatCounts(share.edges),
                 splits.empty() ? "-" : FormatCounts(splits), Bytes(share.stored_bytes)};
  });
}

// `cells_of(load)`, and then the latencies of each kind of call.
template <typename CellsOf>
std::string FormatWork(const ClusterStats& stats, Cells heading, Latencies CallStats::* latencies,
                       const CellsOf& cells_of) {
  const NamedValues<CallStats>& all = stats.total_load.calls;
  for (const auto& [name, call] : all) heading.push_back(Printable(name) + " ms");
  return FormatFigures(
      stats, std::move(heading), 1, [&](const GraphShare& /*share*/, const ServerLoad& load) {
        Cells cells = cells_of(load);
        for (const auto& kind : all) {
          const auto own =
              std::ranges::find(load.calls, kind.first, &NamedValues<CallStats>::value_type::first);
          cells.push_back(own == load.calls.end() ? "-" : Percentiles(own->second.*latencies));
        }
        return cells;
      });
}

std::string FormatWorkSoFar(const ClusterStats& stats) {
  return FormatWork(stats, {"so far", "requests", "errors", "edges", "received", "sent"},
                    &CallStats::latencies, [](const ServerLoad& load) {
                      return Cells{Grouped(load.requests), Grouped(load.errors),
                                   Scaled(load.sampled_edges), Bytes(load.received_bytes),
                                   Bytes(load.sent_bytes)};
                    });
}

std::string FormatRecentWork(const ClusterStats& stats) {
  return FormatWork(
      stats, {"last 10 s", "requests/s", "errors/s", "edges/s", "received/s", "sent/s"},
      &CallStats::recent_latencies, [](const ServerLoad& load) {
        const WorkRates& rates = load.rates;
        return Cells{Scaled(rates.requests), Scaled(rates.errors), Scaled(rates.sampled_edges),
                     Bytes(rates.received_bytes), Bytes(rates.sent_bytes)};
      });
}

}  // namespace

std::string FormatStats(const ClusterStats& stats) {
  Cells parts = {FormatServers(stats)};
  if (std::ranges::any_of(stats.servers, &ServerStats::serving)) {
    parts.insert(parts.end(), {FormatShares(stats), FormatWorkSoFar(stats), FormatRecentWork(stats),
                               "Latencies are p50/p90/p99.\n"});
  }
  for (const std::string& warning : stats.warnings) {
    absl::StrAppend(&parts.front(), "warning: ", Printable(warning), "\n");
  }
  return absl::StrJoin(parts, "\n");
}

std::string FormatStatsBriefly(const ClusterStats& stats) {
  TextRows rows = {
      {"shard", "address", "state", "vertices", "edges", "training", "requests", "sampled edges"}};
  for (const ServerStats& server : stats.servers) {
    Cells& row = rows.emplace_back(
        Cells{server.shard.ToString(), Printable(server.address), std::string(server.state())});
    if (!server.serving) continue;
    row.insert(row.end(), {FormatCounts(server.vertices), FormatCounts(server.edges),
                           Grouped(server.training_vertices), Grouped(server.requests),
                           Grouped(server.sampled_edges)});
  }
  return FormatTable(rows, 3);
}

TextRows RowsOf(const ClientStats& stats) {
  const auto seconds = [](int64_t ns) {
    return absl::StrFormat("%.3f", Seconds(std::chrono::nanoseconds(ns)).count());
  };
  return {{"requests", Grouped(stats.requests)},
          {"retries", Grouped(stats.retries)},
          {"cache hits", Grouped(stats.cache_hits)},
          {"cache misses", Grouped(stats.cache_misses)},
          {"seconds waiting for servers", seconds(stats.server_wait_ns)},
          {"seconds waiting for batches", seconds(stats.batch_wait_ns)}};
}

}  // namespace khop
