#include "client/exchanges.h"

#include <algorithm>
#include <cstring>

#include "proto/packing.h"

namespace khop {
namespace {

absl::Status TooLong() { return Damaged("the reply holds more than was asked for"); }

size_t CountRows(const Selection& selection) {
  size_t count = 0;
  for (const RowRun run : selection.runs) count += run.size;
  return count;
}

void PackRows(const Selection& selection, rpc::Integers& packed) {
  thread_local Buffer<Row> rows;
  rows.clear();
  for (const RowRun run : selection.runs) rows.append(selection.RowsOf(run));
  Pack<Row>(rows, packed);
}

bool IsWhole(const SampleTask& task) {
  if (task.out->counts.size() != CountRows(task.vertices)) return false;
  uint64_t unclaimed = task.out->sources.size();
  if (task.out->edge_rows.size() != (task.spec.with_edge_rows ? unclaimed : 0)) return false;
  for (const uint64_t count : task.out->counts) {
    if (count > unclaimed) return false;
    unclaimed -= count;
  }
  return unclaimed == 0;
}

}  // namespace

SampleExchange::SampleExchange(std::span<const Task> tasks) : tasks_(tasks) {
  for (const Task& task : tasks_) task.out->clear();
}

rpc::SampleRequest SampleExchange::MakeRequest() const {
  Request request;
  for (const Task& task : tasks_) {
    Request::Task& encoded = *request.add_tasks();
    encoded.set_relation(task.spec.relation);
    encoded.set_fanout(task.spec.fanout);
    encoded.set_key(task.spec.key);
    encoded.set_with_edge_rows(task.spec.with_edge_rows);
    PackRows(task.vertices, *encoded.mutable_vertices());
  }
  return request;
}

absl::Status SampleExchange::Accept(const Reply& reply) {
  if (reply.task() < 0 || reply.task() >= tasks_.size()) return TooLong();
  Neighbours& out = *tasks_[reply.task()].out;
  KHOP_RETURN_IF_ERROR(Unpack(reply.counts(), out.counts));
  KHOP_RETURN_IF_ERROR(Unpack(reply.edge_rows(), out.edge_rows));
  return Unpack(reply.neighbours(), out.sources);
}

bool SampleExchange::IsComplete() const { return std::ranges::all_of(tasks_, IsWhole); }

GatherExchange::GatherExchange(std::span<const Task> tasks) : tasks_(tasks) {
  for (const Task& task : tasks_) {
    for (const GatherTarget& target : task.targets) {
      for (const RowRun run : task.rows.runs) {
        destinations_.emplace_back(target.values + run.begin * target.row_bytes,
                                   run.size * target.row_bytes);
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
    PackRows(task.rows, *encoded.mutable_rows());
  }
  return request;
}

// The cord's chunks are gRPC's own receive buffers, so this is the client's only copy.
absl::Status GatherExchange::Accept(const Reply& reply) {
  for (std::string_view bytes : reply.data().Chunks()) {
    while (!bytes.empty()) {
      if (IsComplete()) return TooLong();
      std::span<std::byte>& destination = destinations_[next_];
      const size_t count = std::min(bytes.size(), destination.size());
      std::memcpy(destination.data(), bytes.data(), count);
      bytes.remove_prefix(count);
      destination = destination.subspan(count);
      if (destination.empty()) ++next_;
    }
  }
  return absl::OkStatus();
}

rpc::FindRequest FindExchange::MakeRequest() const {
  Request request;
  request.set_type(task_.type);
  for (const UserId id : task_.ids) request.add_ids(Number(id));
  return request;
}

absl::Status FindExchange::Accept(const Reply& reply) {
  if (received_ + reply.vertices_size() > task_.ids.size()) return TooLong();
  for (const int64_t vertex : reply.vertices()) task_.vertices[received_++] = Vertex{vertex};
  return absl::OkStatus();
}

}  // namespace khop
