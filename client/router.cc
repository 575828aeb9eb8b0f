#include "client/router.h"

#include <algorithm>

#include "client/portions.h"
#include "client/value_checks.h"
#include "proto/limits.h"
#include "sampler/gather.h"

namespace khop {
namespace {

constexpr size_t kRowsPerPiece = 1 << 16;
static_assert(kRowsPerPiece <= kMaxCallRows);

size_t RouteOf(std::span<const Client::Route> routes, int chunk) {
  return std::ranges::upper_bound(routes, chunk, {}, &Client::Route::end_chunk) - routes.begin();
}

RowBounds RowsOf(const Table& table, std::span<const Client::Route> routes, size_t route) {
  return {route == 0 ? 0 : table.bounds[routes[route - 1].end_chunk],
          table.bounds[routes[route].end_chunk]};
}

}  // namespace

std::span<const Vertex> SampleQuery::Joined(Buffer<Vertex>& room) const {
  if (pieces.size() == 1) return pieces.front();
  room.clear();
  for (const std::span<const Vertex> piece : pieces) room.append(piece);
  return room;
}

absl::Status Router::DealOut(const Table& table, std::span<const Row> rows, Deal& deal) const {
  const std::span<const Client::Route> routes = client_->routes();
  deal.turns.clear();
  deal.runs.resize(routes.size());
  deal.neighbours.resize(routes.size());
  for (std::vector<RowRun>& runs : deal.runs) runs.clear();
  for (auto begin = rows.begin(); begin != rows.end();) {
    if (Number(*begin) < 0 || Number(*begin) >= table.rows()) {
      return Invalid("the table '", table.name, "' has no row ", Number(*begin));
    }
    size_t route = 0;
    auto end = rows.end();
    if (routes.size() > 1) {
      route = RouteOf(routes, table.ChunkOf(*begin));
      const RowBounds held = RowsOf(table, routes, route);
      const Row first{held.begin};
      const Row last{held.end - 1};
      end = std::find_if(begin, rows.end(), [=](Row row) { return row < first || row > last; });
    }
    const size_t size = end - begin;
    deal.runs[route].push_back({static_cast<size_t>(begin - rows.begin()), size});
    deal.turns.push_back({route, size});
    begin = end;
  }
  return absl::OkStatus();
}

template <typename Task>
absl::Status Router::Perform(const std::vector<std::vector<Task>>& tasks_by_route) {
  std::vector<std::unique_ptr<Transfer>> transfers;
  // Mapped shards come first in each round, so that their work overlaps the servers'.
  for (const bool remote : {false, true}) {
    for (size_t route = 0; route < tasks_by_route.size(); ++route) {
      Shard& shard = *client_->routes()[route].shard;
      if (shard.is_remote() != remote || tasks_by_route[route].empty()) continue;
      transfers.push_back(shard.Start(std::span(tasks_by_route[route]), caller_));
    }
  }
  while (!transfers.empty()) {
    for (std::unique_ptr<Transfer>& transfer : transfers) {
      KHOP_ASSIGN_OR_RETURN(const bool complete, transfer->Advance());
      if (complete) transfer.reset();
    }
    std::erase(transfers, nullptr);
  }
  return absl::OkStatus();
}

template <typename Portions, typename Task>
absl::Status Router::PerformInPortions(std::vector<std::vector<Task>>& tasks_by_route) {
  std::vector<Portions> portions(tasks_by_route.size());
  for (size_t route = 0; route < portions.size(); ++route) {
    if (!client_->routes()[route].shard->is_remote()) continue;
    portions[route] = Portions(tasks_by_route[route]);
    portions[route].Next(tasks_by_route[route]);
  }
  while (!std::ranges::all_of(tasks_by_route, &std::vector<Task>::empty)) {
    KHOP_RETURN_IF_ERROR(Perform(tasks_by_route));
    for (size_t route = 0; route < portions.size(); ++route) {
      portions[route].Next(tasks_by_route[route]);
    }
  }
  return absl::OkStatus();
}

void Router::Collect(const Deal& deal, SampleQuery& query) {
  struct Unread {
    const int64_t* counts;
    const Vertex* sources;
    const Row* edge_rows;
  };
  std::vector<Unread> unread;
  unread.reserve(deal.neighbours.size());
  for (const Neighbours& each : deal.neighbours) {
    unread.push_back({each.counts.data(), each.sources.data(), each.edge_rows.data()});
  }
  query.pieces.clear();
  if (query.spec.with_edge_rows) query.edge_rows->clear();
  query.offsets->resize(query.vertices.size() + 1);
  int64_t* offset = query.offsets->data();
  int64_t total = *offset++ = 0;
  for (const auto& [route, size] : deal.turns) {
    const int64_t before = total;
    for (const int64_t count : std::span(unread[route].counts, size)) *offset++ = total += count;
    query.pieces.emplace_back(unread[route].sources, total - before);
    unread[route].counts += size;
    unread[route].sources += total - before;
    if (!query.spec.with_edge_rows) continue;
    query.edge_rows->append({unread[route].edge_rows, query.pieces.back().size()});
    unread[route].edge_rows += total - before;
  }
}

absl::Status Router::Sample(std::span<SampleQuery> queries) {
  deals_.resize(std::max(deals_.size(), queries.size()));
  std::vector<std::vector<SampleTask>> tasks(client_->routes().size());
  for (size_t i = 0; i < queries.size(); ++i) {
    const SampleQuery& query = queries[i];
    Deal& deal = deals_[i];
    KHOP_ASSIGN_OR_RETURN(const SampleSpec spec, WithinFanoutLimit(schema(), query.spec));
    const Relation& relation = schema().StoredRelation(spec.relation);
    KHOP_RETURN_IF_ERROR(
        DealOut(schema().VerticesOf(relation.destination_type), query.vertices, deal));
    for (size_t route = 0; route < tasks.size(); ++route) {
      if (deal.runs[route].empty()) continue;
      tasks[route].push_back(
          {.spec = spec,
           .vertices = {query.vertices, deal.runs[route]},
           .out = &deal.neighbours[route],
           .each = query.each,
           .sources = {0, schema().VerticesOf(relation.source_type).rows()},
           .edges = RowsOf(schema().tables[relation.table], client_->routes(), route)});
    }
  }
  KHOP_RETURN_IF_ERROR(PerformInPortions<SamplePortions>(tasks));
  for (size_t i = 0; i < queries.size(); ++i) Collect(deals_[i], queries[i]);
  return absl::OkStatus();
}

absl::Status Router::Gather(std::span<const GatherQuery> queries) {
  deals_.resize(std::max(deals_.size(), queries.size()));
  std::vector<std::vector<GatherTask>> tasks(client_->routes().size());
  for (size_t i = 0; i < queries.size(); ++i) {
    const GatherQuery& query = queries[i];
    Deal& deal = deals_[i];
    KHOP_RETURN_IF_ERROR(DealOut(schema().tables[query.table], query.rows, deal));
    deal.targets = query.targets;
    const std::span<const GatherTarget> uncached =
        std::ranges::partition(deal.targets, [&](const GatherTarget& target) {
          return cache_ != nullptr && cache_->Holds({query.table, target.column});
        });
    const std::span cached(deal.targets.data(), deal.targets.size() - uncached.size());
    deal.misses.resize(tasks.size());
    for (size_t route = 0; route < tasks.size(); ++route) {
      const auto ask = [&](std::span<const RowRun> runs, std::span<const GatherTarget> targets) {
        if (runs.empty() || targets.empty()) return;
        tasks[route].push_back({query.table, {query.rows, runs}, targets, &schema()});
      };
      if (cached.empty() || !client_->routes()[route].shard->is_remote()) {
        ask(deal.runs[route], query.targets);
        continue;
      }
      deal.misses[route].clear();
      const Selection wanted{query.rows, deal.runs[route]};
      cache_->Serve(query.table, wanted, cached, deal.misses[route]);
      const size_t misses = Selection{query.rows, deal.misses[route]}.CountRows();
      client_->counters().cache_hits += wanted.CountRows() - misses;
      client_->counters().cache_misses += misses;
      ask(deal.misses[route], cached);
      ask(deal.runs[route], uncached);
    }
  }
  return PerformInPortions<GatherPortions>(tasks);
}

absl::Status Router::GatherInPieces(GatherQuery query) {
  for (std::span<const Row> rest = query.rows; !rest.empty();
       rest = rest.subspan(query.rows.size())) {
    query.rows = rest.first(std::min(rest.size(), kRowsPerPiece));
    KHOP_RETURN_IF_ERROR(Gather({&query, 1}));
    for (GatherTarget& target : query.targets)
      target.values += query.rows.size() * target.row_bytes;
  }
  return absl::OkStatus();
}

absl::Status Router::Reduce(const ReduceQuery& query) {
  const ReduceSpec spec{query.column, query.reduction};
  KHOP_ASSIGN_OR_RETURN(const size_t width, WidthOf(schema(), spec));
  const std::span<const Client::Route> routes = client_->routes();
  if (routes.size() == 1 && !routes.front().shard->is_remote()) {
    const std::vector<ReduceTask> all = {{spec, width, query.groups}};
    return Perform<ReduceTask>({all});
  }
  const Table& table = schema().tables[query.column.table];
  if (!AreWithin(query.groups.rows, {0, table.rows()})) {
    return Invalid("a group has a row that the table '", table.name, "' lacks");
  }
  std::vector<int64_t> ends(routes.size());
  for (size_t i = 0; i < ends.size(); ++i) ends[i] = RowsOf(table, routes, i).end;
  std::vector<std::vector<ReduceTask>> tasks = group_deal_.Deal(query, width, ends);
  KHOP_RETURN_IF_ERROR(PerformInPortions<ReducePortions>(tasks));
  group_deal_.Join();
  return absl::OkStatus();
}

absl::StatusOr<Buffer<Vertex>> Router::ReadDestinations(int relation, std::span<const Row> edges) {
  const Relation& stored = schema().StoredRelation(relation);
  Buffer<Vertex> ends(edges.size());
  auto* const values = reinterpret_cast<std::byte*>(ends.data());
  KHOP_RETURN_IF_ERROR(
      GatherInPieces({stored.table, edges, {{kDestinationOfEdge, sizeof(Vertex), values}}}));
  KHOP_RETURN_IF_ERROR(CheckVertices(schema(), stored.destination_type, ends));
  return ends;
}

absl::StatusOr<Buffer<Vertex>> Router::ReadSources(int relation, std::span<const Row> edges) {
  const Relation& stored = schema().StoredRelation(relation);
  Buffer<Vertex> ends(edges.size());
  if (schema().IsNarrow(stored)) {
    KHOP_ASSIGN_OR_RETURN(const auto narrow, Read<uint32_t>(stored.table, kSourceColumn, edges));
    std::ranges::transform(narrow, ends.begin(), [](uint32_t source) { return Vertex{source}; });
  } else {
    KHOP_ASSIGN_OR_RETURN(ends, Read<Vertex>(stored.table, kSourceColumn, edges));
  }
  KHOP_RETURN_IF_ERROR(CheckVertices(schema(), stored.source_type, ends));
  return ends;
}

absl::StatusOr<std::vector<Vertex>> Router::Find(int type, std::span<const UserId> ids) {
  if (type < 0 || type >= schema().types.size()) {
    return Invalid("the graph has no vertex type number ", type);
  }
  std::vector<Vertex> vertices;
  vertices.reserve(ids.size());
  while (vertices.size() < ids.size()) {
    const std::span<const UserId> rest = ids.subspan(vertices.size());
    KHOP_RETURN_IF_ERROR(
        FindAtOnce(type, rest.first(std::min(rest.size(), kRowsPerPiece)), vertices));
  }
  return vertices;
}

absl::Status Router::FindAtOnce(int type, std::span<const UserId> ids,
                                std::vector<Vertex>& vertices) {
  const std::span<const Client::Route> routes = client_->routes();
  const auto route_of = [&](UserId id) {
    return RouteOf(routes, IndexChunkOf(id, schema().chunks()));
  };
  std::vector<std::vector<UserId>> asked(routes.size());
  for (const UserId id : ids) asked[route_of(id)].push_back(id);
  std::vector<std::vector<Vertex>> answers(routes.size());
  std::vector<std::vector<FindTask>> tasks(routes.size());
  for (size_t route = 0; route < routes.size(); ++route) {
    answers[route].resize(asked[route].size());
    if (asked[route].empty()) continue;
    tasks[route].push_back(
        {type, asked[route], answers[route], {0, schema().VerticesOf(type).rows()}});
  }
  KHOP_RETURN_IF_ERROR(Perform(tasks));

  std::vector<size_t> read(routes.size());
  for (const UserId id : ids) {
    const size_t route = route_of(id);
    vertices.push_back(answers[route][read[route]++]);
  }
  return absl::OkStatus();
}

}  // namespace khop
