#include "client/exchanges.h"

#include <algorithm>
#include <cstring>

#include "client/value_checks.h"
#include "proto/limits.h"
#include "proto/packing.h"

namespace khop {
namespace {

absl::Status TooLong() { return Damaged("the reply holds more than was asked for"); }

// Without this, a stream could go on until its deadline.
absl::Status Empty() { return Damaged("the reply holds nothing"); }

template <typename T>
void PackRuns(std::span<const T> values, const Selection& own, rpc::Integers& packed) {
  thread_local Buffer<T> room;
  Pack(own.Join(values, room), packed);
}

bool NeedsStrategies(const SampleTask& task) {
  return task.spec.strategy != Strategy::kUniform || task.spec.with_replacement ||
         !task.each.empty();
}

}  // namespace

SampleExchange::SampleExchange(std::span<const Task> tasks) : tasks_(tasks) {
  for (const Task& task : tasks_) {
    task.out->counts.resize(task.kept_counts);
    task.out->sources.resize(task.kept_edges);
    task.out->edge_rows.resize(task.spec.with_edge_rows ? task.kept_edges : 0);
    tallies_.push_back({.uncounted_vertices = task.vertices.CountRows()});
  }
}

rpc::SampleRequest SampleExchange::MakeRequest() const {
  Request request;
  request.set_accepts_part(true);
  for (const Task& task : tasks_) {
    Request::Task& encoded = *request.add_tasks();
    encoded.set_relation(task.spec.relation);
    encoded.set_fanout(task.spec.fanout);
    encoded.set_key(task.spec.key);
    encoded.set_with_edge_rows(task.spec.with_edge_rows);
    encoded.set_skipped_edges(task.skipped_edges);
    encoded.set_strategy(static_cast<Request::Strategy>(task.spec.strategy));
    encoded.set_with_replacement(task.spec.with_replacement);
    const auto& [contexts, times, partners] = task.each;
    const Selection& own = task.vertices;
    PackRuns(task.vertices.rows, own, *encoded.mutable_vertices());
    if (!contexts.empty()) PackRuns(contexts, own, *encoded.mutable_contexts());
    if (!times.empty()) PackRuns(times, own, *encoded.mutable_times());
    if (!partners.empty()) PackRuns(partners, own, *encoded.mutable_partners());
  }
  return request;
}

absl::Status SampleExchange::Accept(const Reply& reply) {
  if (ended_early_ || reply.task() < 0 || reply.task() >= tasks_.size()) return TooLong();
  if (!reply.knows_strategies() && NeedsStrategies(tasks_[reply.task()])) {
    return Invalid("it is older than khop 0.5 and samples only uniformly; upgrade it");
  }
  ended_early_ = reply.ends_early();
  if (!ended_early_ && reply.counts().data().empty() && reply.neighbours().data().empty()) {
    return Empty();
  }
  KHOP_RETURN_IF_ERROR(AcceptCounts(reply.counts(), tasks_[reply.task()], tallies_[reply.task()]));
  return AcceptEdges(reply, tasks_[reply.task()], tallies_[reply.task()]);
}

absl::Status SampleExchange::AcceptCounts(const rpc::Integers& packed, const Task& task,
                                          Tally& tally) {
  KHOP_ASSIGN_OR_RETURN(Unpacker unpacker, Unpacker::Open(packed));
  const size_t size = unpacker.remaining();
  if (size == 0) return absl::OkStatus();
  if (size > tally.uncounted_vertices) return TooLong();
  Buffer<int64_t>& counts = task.out->counts;
  if (counts.size() == task.kept_counts) tally.received_edges = task.skipped_edges;
  unpacker.Read(size, counts);
  tally.uncounted_vertices -= size;
  const size_t limit = task.spec.MostEdges(task.edges.end - task.edges.begin);
  for (const uint64_t count : std::span(counts).last(size)) {
    if (count > limit || __builtin_add_overflow(tally.counted_edges, count, &tally.counted_edges)) {
      return Damaged("the reply gives a vertex ", count, " edges, where it can have ", limit);
    }
  }
  if (counts[task.kept_counts] < task.skipped_edges) {
    return Damaged("the reply gives a vertex fewer edges than an earlier one did");
  }
  return absl::OkStatus();
}

absl::Status SampleExchange::AcceptEdges(const Reply& reply, const Task& task, Tally& tally) {
  KHOP_ASSIGN_OR_RETURN(Unpacker sources, Unpacker::Open(reply.neighbours()));
  KHOP_ASSIGN_OR_RETURN(Unpacker rows, Unpacker::Open(reply.edge_rows()));
  const size_t size = sources.remaining();
  tally.received_edges += size;
  edges_ += size;
  if (tally.received_edges > tally.counted_edges || edges_ > kMaxCallEdges) return TooLong();
  if (rows.remaining() != (task.spec.with_edge_rows ? size : 0)) {
    return Damaged("the reply holds ", rows.remaining(), " edge rows for ", size, " neighbours");
  }
  sources.Read(size, task.out->sources);
  if (!AreWithin(std::span(task.out->sources).last(size), task.sources)) {
    return Damaged("the reply names a neighbour that the graph lacks");
  }
  rows.Read(size, task.out->edge_rows);
  if (task.spec.with_edge_rows &&
      !AreWithin(std::span(task.out->edge_rows).last(size), task.edges)) {
    return Damaged("the reply names an edge that the shard lacks");
  }
  return absl::OkStatus();
}

bool SampleExchange::IsComplete() const {
  // A server that ended sooner could keep its client asking for ever.
  if (ended_early_ && edges_ + kMaxFanout < kMaxCallEdges) return false;
  for (size_t i = 0; i < tasks_.size(); ++i) {
    const size_t missing = tallies_[i].counted_edges - tallies_[i].received_edges;
    if (!ended_early_ && (missing > 0 || tallies_[i].uncounted_vertices > 0)) return false;
    if (missing == 0) continue;
    if (tasks_[i].spec.fanout != kAllNeighbours || missing > tasks_[i].out->counts.back()) {
      return false;
    }
  }
  return true;
}

// The cord's chunks are gRPC's own receive buffers, so this is the client's only copy.
absl::Status Destinations::Fill(const absl::Cord& bytes) {
  if (bytes.empty()) return Empty();
  for (std::string_view chunk : bytes.Chunks()) {
    while (!chunk.empty()) {
      if (are_full()) return TooLong();
      std::span<std::byte>& place = places_[next_];
      const size_t count = std::min(chunk.size(), place.size());
      std::memcpy(place.data(), chunk.data(), count);
      chunk.remove_prefix(count);
      place = place.subspan(count);
      if (place.empty()) ++next_;
    }
  }
  return absl::OkStatus();
}

GatherExchange::GatherExchange(std::span<const Task> tasks) : tasks_(tasks) {
  for (const Task& task : tasks_) {
    for (const GatherTarget& target : task.targets) {
      for (const RowRun run : task.rows.runs) {
        destinations_.Add(
            {target.values + run.begin * target.row_bytes, run.size * target.row_bytes});
      }
    }
  }
}

rpc::GatherRequest GatherExchange::MakeRequest() const {
  Request request;
  for (const Task& task : tasks_) {
    Request::Task& encoded = *request.add_tasks();
    encoded.set_table(task.table);
    for (const GatherTarget& target : task.targets) encoded.add_columns(target.column);
    PackRuns(task.rows.rows, task.rows, *encoded.mutable_rows());
  }
  return request;
}

absl::Status GatherExchange::Accept(const Reply& reply) {
  KHOP_RETURN_IF_ERROR(destinations_.Fill(reply.data()));
  if (!IsComplete()) return absl::OkStatus();
  for (const Task& task : tasks_) KHOP_RETURN_IF_ERROR(CheckValues(task));
  return absl::OkStatus();
}

ReduceExchange::ReduceExchange(std::span<const Task> tasks) : tasks_(tasks) {
  for (const Task& task : tasks_) {
    for (std::byte* const result : task.groups.results) {
      destinations_.Add({result, task.width * task.spec.value_bytes()});
    }
  }
}

rpc::ReduceRequest ReduceExchange::MakeRequest() const {
  Request request;
  for (const Task& task : tasks_) {
    Request::Task& encoded = *request.add_tasks();
    encoded.set_table(task.spec.column.table);
    encoded.set_column(task.spec.column.column);
    encoded.set_reduction(static_cast<Request::Reduction>(task.spec.reduction));
    encoded.set_as_float64(task.spec.as_float64);
    Pack(task.groups.sizes, *encoded.mutable_sizes());
    Pack(task.groups.rows, *encoded.mutable_rows());
  }
  return request;
}

rpc::FindRequest FindExchange::MakeRequest() const {
  Request request;
  request.set_type(task_.type);
  for (const UserId id : task_.ids) request.add_ids(Number(id));
  return request;
}

absl::Status FindExchange::Accept(const Reply& reply) {
  if (received_ + reply.vertices_size() > task_.ids.size()) return TooLong();
  if (reply.vertices().empty()) return Empty();
  for (const int64_t number : reply.vertices()) {
    const Vertex vertex{number};
    if (vertex != kNoVertex && (number < task_.found.begin || number >= task_.found.end)) {
      return Damaged("the reply names a vertex that the graph lacks");
    }
    task_.vertices[received_++] = vertex;
  }
  return absl::OkStatus();
}

}  // namespace khop
