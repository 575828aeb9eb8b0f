#include "client/cluster_stats.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/cover.h"

namespace khop {
namespace {

NamedCounts ToCounts(const google::protobuf::RepeatedPtrField<rpc::Description::Count>& counts) {
  NamedCounts named;
  for (const rpc::Description::Count& each : counts) named.emplace_back(each.name(), each.count());
  return named;
}

ServerStats StatsOf(const Sighting& server) {
  ServerStats stats{
      .shard = server.shard(), .address = server.entry.address(), .serving = server.is_serving()};
  if (!stats.serving) return stats;
  stats.vertices = ToCounts(server.description.vertices());
  stats.edges = ToCounts(server.description.edges());
  stats.training_vertices = server.description.training_vertices();
  stats.requests = server.description.requests();
  stats.sampled_edges = server.description.sampled_edges();
  return stats;
}

using Json = nlohmann::ordered_json;

Json ByName(const NamedCounts& counts) {
  Json json = Json::object();
  for (const auto& [name, count] : counts) json[name] = count;
  return json;
}

}  // namespace

std::string ClusterStats::ToJson() const {
  Json list = Json::array();
  for (const ServerStats& server : servers) {
    list.push_back({{"shard", server.shard.index},
                    {"shards", server.shard.count},
                    {"address", server.address},
                    {"state", server.state()},
                    {"nodes", ByName(server.vertices)},
                    {"edges", ByName(server.edges)},
                    {"training_nodes", server.training_vertices},
                    {"requests", server.requests},
                    {"sampled_edges", server.sampled_edges}});
  }
  return Json{{"servers", list}}.dump();
}

absl::StatusOr<ClusterStats> ReadClusterStats(const std::string& tracker, const Access& access) {
  KHOP_ASSIGN_OR_RETURN(const auto directory, Directory::Open(tracker, access));
  KHOP_ASSIGN_OR_RETURN(const std::vector<Sighting> sightings, directory->Survey());
  const absl::StatusOr<Cover> cover = FindCover(sightings, tracker);
  ClusterStats stats{.health = cover.status()};
  if (cover.ok() && cover->servers.empty()) {
    stats.health = absl::UnavailableError(absl::StrCat("the graph is not fully served: missing ",
                                                       cover->missing, "; ", cover->remedy));
  }
  for (const Sighting& each : sightings) {
    const bool is_leftover =
        !each.is_serving() &&
        (stats.health.ok() || std::ranges::any_of(sightings, [&](const Sighting& other) {
           return other.is_serving() && other.shard() == each.shard();
         }));
    if (!is_leftover) stats.servers.push_back(StatsOf(each));
  }
  return stats;
}

}  // namespace khop
