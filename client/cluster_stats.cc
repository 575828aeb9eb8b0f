#include "client/cluster_stats.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "client/cover.h"

namespace khop {
namespace {

// Of the servers that do not overlap and together hold the most chunks.
GraphShare TotalShare(std::span<const ServerStats> servers) {
  struct Choice {
    int64_t chunks = 0;
    std::vector<const ServerStats*> servers;
  };
  std::multimap<int, const ServerStats*> by_end;
  for (const ServerStats& server : servers) {
    if (server.serving) by_end.emplace(server.chunks.end, &server);
  }
  // The best choice below each chunk. They grow with it.
  std::map<int, Choice> best = {{std::numeric_limits<int>::min(), {}}};
  for (const auto& [end, server] : by_end) {
    Choice choice = std::prev(best.upper_bound(server->chunks.begin))->second;
    choice.chunks += int64_t{end} - server->chunks.begin;
    choice.servers.push_back(server);
    if (choice.chunks > best.rbegin()->second.chunks) best[end] = std::move(choice);
  }
  GraphShare total;
  for (const ServerStats* server : best.rbegin()->second.servers) total.Add(*server);
  return total;
}

// By bytes, since a batch calls every shard however little it needs of it.
void WarnOfSkew(ClusterStats& stats) {
  constexpr double kSkewed = 2;
  // Fewer are a few look-ups, which are never even.
  constexpr double kLeastRequestsPerSecond = 5;
  constexpr int64_t kLeastRequests = 50;
  const auto serving = std::ranges::count(stats.servers, true, &ServerStats::serving);
  if (serving < 2) return;
  const ServerStats& busiest = *std::ranges::max_element(
      stats.servers, {}, [](const ServerStats& each) { return each.rates.sent_bytes; });
  const double all = stats.total_load.rates.sent_bytes;
  const double others = (all - busiest.rates.sent_bytes) / static_cast<double>(serving - 1);
  if (busiest.requests < kLeastRequests || busiest.rates.requests < kLeastRequestsPerSecond ||
      busiest.rates.sent_bytes <= kSkewed * others) {
    return;
  }
  stats.warnings.push_back(absl::StrFormat(
      "the load is skewed: shard %s at %s sends %.0f%% of the bytes of %d servers; give it a "
      "replica, unless the clients map the other shards",
      busiest.shard.ToString(), busiest.address, 100 * busiest.rates.sent_bytes / all, serving));
}

void WarnOfSilence(const Sighting& server, std::span<const Sighting> all, ClusterStats& stats) {
  const bool was_replaced = std::ranges::any_of(all, [&](const Sighting& other) {
    return other.is_serving() && other.entry.address() == server.entry.address() &&
           other.entry.host_id() == server.entry.host_id();
  });
  if (was_replaced) return;
  const bool is_foreign = server.state == Sighting::State::kForeignLoopback;
  stats.warnings.push_back(
      !server.refusal.ok()
          ? std::string(server.refusal.message())
          : absl::StrCat(server.Name(), " is unreachable: ",
                         is_foreign ? "it listens on another host's loopback"
                                    : "it is frozen, cut off, or was killed while listed"));
}

}  // namespace

absl::StatusOr<StatsReader> StatsReader::Open(const std::string& tracker, const Access& access) {
  StatsReader reader;
  KHOP_ASSIGN_OR_RETURN(reader.directory_, Directory::Open(tracker, access));
  return reader;
}

absl::StatusOr<ClusterStats> StatsReader::Read() const {
  KHOP_ASSIGN_OR_RETURN(const std::vector<Sighting> sightings, directory_->Survey());
  const absl::StatusOr<Cover> cover = FindCover(sightings, directory_->tracker_uri());
  ClusterStats stats{.health = cover.status()};
  if (cover.ok() && cover->servers.empty()) {
    stats.health = absl::UnavailableError(absl::StrCat("the graph is not fully served: missing ",
                                                       cover->missing, "; ", cover->remedy));
  }
  const auto refusing = std::ranges::find(sightings, Sighting::State::kRefusing, &Sighting::state);
  if (refusing != sightings.end() && std::ranges::none_of(sightings, &Sighting::is_serving)) {
    stats.health = refusing->refusal;
  }
  if (!stats.health.ok()) stats.missing_shards = MissingShards(sightings);
  for (const Sighting& each : sightings) {
    if (!each.is_serving()) {
      WarnOfSilence(each, sightings, stats);
      if (stats.health.ok() || IsServed(sightings, each.shard())) continue;
    }
    stats.total_load.Add(stats.servers.emplace_back(ServerStats::Of(each)));
  }
  stats.total_share = TotalShare(stats.servers);
  WarnOfSkew(stats);
  return stats;
}

absl::StatusOr<ClusterStats> ReadClusterStats(const std::string& tracker, const Access& access) {
  KHOP_ASSIGN_OR_RETURN(const StatsReader reader, StatsReader::Open(tracker, access));
  return reader.Read();
}

}  // namespace khop
