#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "client/cluster_stats.h"

namespace khop {
namespace {

using Json = nlohmann::ordered_json;

Json ByName(const NamedCounts& counts) {
  Json json = Json::object();
  for (const auto& [name, count] : counts) json[name] = count;
  return json;
}

Json OrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json Percentiles(const Latencies& latencies) {
  Json json;
  for (const int percent : kReportedPercentiles) {
    if (const std::optional<double> seconds = Percentile(latencies, percent / 100.0)) {
      json[absl::StrCat("p", percent)] = *seconds;
    }
  }
  return json;
}

Json FiguresOf(const GraphShare& share, const ServerLoad& load) {
  Json splits = Json::object();
  for (const auto& [type, counts] : share.splits) splits[type] = ByName(counts);
  Json calls = Json::object();
  for (const auto& [name, call] : load.calls) {
    calls[name] = {{"requests", call.requests},
                   {"cancelled", call.cancelled},
                   {"errors", ByName(call.errors)},
                   {"received_bytes", call.received_bytes},
                   {"sent_bytes", call.sent_bytes},
                   {"latency_seconds", Percentiles(call.latencies)},
                   {"recent_latency_seconds", Percentiles(call.recent_latencies)}};
  }
  return {{"nodes", ByName(share.vertices)},
          {"edges", ByName(share.edges)},
          {"splits", splits},
          {"training_nodes", share.training_vertices},
          {"stored_bytes", share.stored_bytes},
          {"memory_bytes", load.memory_bytes},
          {"active", load.active},
          {"queued", load.queued},
          {"requests", load.requests},
          {"errors", load.errors},
          {"sampled_edges", load.sampled_edges},
          {"received_bytes", load.received_bytes},
          {"sent_bytes", load.sent_bytes},
          {"per_second",
           {{"requests", load.rates.requests},
            {"errors", load.rates.errors},
            {"sampled_edges", load.rates.sampled_edges},
            {"received_bytes", load.rates.received_bytes},
            {"sent_bytes", load.rates.sent_bytes}}},
          {"calls", calls}};
}

}  // namespace

std::string ClusterStats::ToJson() const {
  Json list = Json::array();
  for (const ServerStats& server : servers) {
    list.push_back({{"shard", server.shard.index},
                    {"shards", server.shard.count},
                    {"address", server.address},
                    {"state", server.state()},
                    {"version", OrNull(server.version)},
                    {"uptime_seconds", server.uptime_seconds},
                    {"graph", OrNull(server.graph_path)},
                    {"metrics", OrNull(server.metrics_url)}});
    list.back().update(FiguresOf(server, server));
  }
  Json missing = Json::array();
  for (const ShardSpec shard : missing_shards) missing.push_back(shard.index);
  const Json json = {
      {"servers", list},
      {"total", FiguresOf(total_share, total_load)},
      {"fully_served", health.ok()},
      {"problem", OrNull(health.message())},
      {"missing_shards", missing},
      {"warnings", warnings},
      {"time", absl::FormatTime(absl::RFC3339_sec, absl::Now(), absl::UTCTimeZone())}};
  // A path need not be UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace khop
