#include "client/cover.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_join.h"
#include "graph/manifest.h"

namespace khop {
namespace {

std::string GraphOf(const Sighting& server) {
  return absl::StrCat(server.Name(), " has ", server.entry.fingerprint().substr(0, 12), " (",
                      server.description.graph_path(), ")");
}

std::vector<const Sighting*> Serving(std::span<const Sighting> sightings) {
  std::vector<const Sighting*> serving;
  for (const Sighting& each : sightings) {
    if (each.is_serving()) serving.push_back(&each);
  }
  return serving;
}

// From each uncovered chunk, takes the server that reaches furthest.
std::vector<Sighting> Tile(std::span<const Sighting* const> serving) {
  const std::string host = HostId();
  std::vector<Sighting> tiles;
  for (int next = 0; !serving.empty();) {
    const Sighting& best = **std::ranges::max_element(serving, {}, [&](const Sighting* each) {
      return std::tuple(each->chunks().Contains(next), each->chunks().end,
                        each->entry.host_id() == host);
    });
    if (!best.chunks().Contains(next)) break;
    tiles.push_back(best);
    if (best.shard().index + 1 == best.shard().count) return tiles;
    next = best.chunks().end;
  }
  return {};
}

Cover DescribeGap(std::span<const Sighting> sightings, const std::string& tracker) {
  std::vector<std::string> missing;
  // Leftovers alone say nothing of the cluster to come.
  if (std::ranges::any_of(sightings, &Sighting::is_serving)) {
    for (const ShardSpec shard : MissingShards(sightings)) missing.push_back(shard.ToString());
  }
  const std::string first_missing = missing.empty() ? "I/N" : missing.front();
  Cover gap{.missing = missing.empty() ? "the graph's servers"
                                       : absl::StrCat(missing.size() == 1 ? "shard " : "shards ",
                                                      absl::StrJoin(missing, ", ")),
            .remedy = absl::StrCat("start `khop serve GRAPH --shard ", first_missing, " --tracker ",
                                   tracker, "`")};
  const auto unusable = std::ranges::find_if(
      sightings, [&](const Sighting& each) { return !IsServed(sightings, each.shard()); });
  if (unusable != sightings.end()) {
    std::string why = absl::StrCat(unusable->Name(), " is listed but ",
                                   unusable->state == Sighting::State::kSilent
                                       ? "does not answer"
                                       : "is on another host's loopback; it needs --listen");
    if (!unusable->refusal.ok()) why = unusable->refusal.message();
    absl::StrAppend(&gap.missing, " (", why, ")");
  }
  return gap;
}

}  // namespace

bool IsServed(std::span<const Sighting> sightings, ShardSpec shard) {
  return std::ranges::any_of(
      sightings, [&](const Sighting& each) { return each.is_serving() && each.shard() == shard; });
}

std::vector<ShardSpec> MissingShards(std::span<const Sighting> sightings) {
  if (sightings.empty()) return {};
  const auto serving = std::ranges::find_if(sightings, &Sighting::is_serving);
  const int count = (serving != sightings.end() ? *serving : sightings.front()).shard().count;
  std::vector<ShardSpec> missing;
  for (ShardSpec shard{0, count}; shard.index < std::min(count, kMaxChunks); ++shard.index) {
    if (!IsServed(sightings, shard)) missing.push_back(shard);
  }
  return missing;
}

absl::StatusOr<Cover> FindCover(std::span<const Sighting> sightings, const std::string& tracker) {
  const std::vector<const Sighting*> serving = Serving(sightings);
  for (const Sighting* each : serving) {
    if (each->entry.fingerprint() != serving.front()->entry.fingerprint()) {
      return Refused("servers of two different graphs use the tracker ", tracker, ": ",
                     GraphOf(*serving.front()), " and ", GraphOf(*each),
                     "; give each graph a tracker of its own");
    }
  }
  if (std::vector<Sighting> tiles = Tile(serving); !tiles.empty()) {
    Cover cover{.servers = std::move(tiles)};
    for (const Sighting* each : serving) cover.all.push_back(*each);
    return cover;
  }
  for (const Sighting& each : sightings) {
    // A leftover's port may have gone to another cluster.
    if (!each.seen_renewing || IsServed(sightings, each.shard())) continue;
    KHOP_RETURN_IF_ERROR(each.refusal);
    if (each.state == Sighting::State::kForeignLoopback) {
      return Refused(
          "the server of shard ", each.shard().ToString(), " on another host (",
          each.entry.host_name(), ") published the loopback address ", each.entry.address(),
          "; start it with --listen 0.0.0.0 and --credentials, and --advertise HOST if need be");
    }
  }
  return DescribeGap(sightings, tracker);
}

absl::StatusOr<Cover> AwaitCover(Directory& directory, const WaitPolicy& policy,
                                 const std::stop_token& stop) {
  for (Patience patience(policy, stop);;) {
    const absl::StatusOr<std::vector<Sighting>> sightings = directory.Survey(stop);
    if (!sightings.ok() && !absl::IsUnavailable(sightings.status())) return sightings.status();
    Cover cover{.missing = absl::StrCat("the tracker and the graph's servers (",
                                        sightings.status().message(), ")"),
                .remedy = "check --tracker and start them"};
    if (sightings.ok()) {
      KHOP_ASSIGN_OR_RETURN(cover, FindCover(*sightings, directory.tracker_uri()));
    }
    if (!cover.servers.empty()) return cover;
    KHOP_RETURN_IF_ERROR(patience.Pause(cover.missing, cover.remedy));
  }
}

}  // namespace khop
