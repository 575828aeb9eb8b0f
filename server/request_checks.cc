#include "server/request_checks.h"

#include "proto/limits.h"
#include "proto/packing.h"
#include "sampler/gather.h"
#include "sampler/hubs.h"
#include "server/tasks.h"

namespace khop {
namespace {

absl::Status AtMost(size_t limit, size_t count, std::string_view things) {
  if (count <= limit) return absl::OkStatus();
  return Invalid("the request asks for ", count, " ", things, ", and the limit is ", limit,
                 "; split it");
}

// Stops at the first step past the limit, so that hubs cost no more than a lawful request.
absl::Status CheckEdges(const StoredGraph& graph, const rpc::SampleRequest& request) {
  TaskVertices::Step step;
  size_t edges = 0;
  for (const rpc::SampleRequest::Task& task : request.tasks()) {
    KHOP_ASSIGN_OR_RETURN(TaskVertices left, TaskVertices::Open(task, step));
    for (size_t skipped = task.skipped_edges(); !left.empty(); skipped = 0) {
      left.Refill();
      KHOP_ASSIGN_OR_RETURN(const size_t more,
                            CountSampledEdges(graph, SpecOf(task), left.step(), left.each()));
      left.Drop(left.step().size());
      edges += more - std::min(more, skipped);
      KHOP_RETURN_IF_ERROR(AtMost(kMaxCallEdges, edges, "edges or more"));
    }
  }
  return absl::OkStatus();
}

// The rows that a task counts as, with one for each empty group.
absl::StatusOr<size_t> CountRows(const rpc::ReduceRequest::Task& task) {
  KHOP_ASSIGN_OR_RETURN(const size_t rows, CountOf(task.rows()));
  KHOP_ASSIGN_OR_RETURN(Unpacker packed, Unpacker::Open(task.sizes()));
  KHOP_RETURN_IF_ERROR(AtMost(kMaxCallRows, packed.remaining(), "groups"));
  size_t grouped = 0;
  size_t empty = 0;
  for (Buffer<uint64_t> sizes; packed.remaining() > 0; sizes.clear()) {
    packed.Read(kRowsPerStep, sizes);
    for (const uint64_t size : sizes) {
      grouped += std::min(size, rows + 1);
      empty += size == 0 ? 1 : 0;
    }
  }
  if (grouped == rows) return rows + empty;
  return Invalid("the sizes of the groups do not add up to the task's ", rows, " rows");
}

}  // namespace

absl::Status CheckRequest(const StoredGraph& /*graph*/, const rpc::FindRequest& request) {
  return AtMost(kMaxCallRows, request.ids_size(), "ids");
}

absl::Status CheckRequest(const StoredGraph& graph, const rpc::SampleRequest& request) {
  KHOP_RETURN_IF_ERROR(AtMost(kMaxCallTasks, request.tasks_size(), "tasks"));
  size_t rows = 0;
  for (const rpc::SampleRequest::Task& task : request.tasks()) {
    if (!rpc::SampleRequest::Strategy_IsValid(task.strategy())) {
      return Invalid("this server has no strategy number ", task.strategy());
    }
    KHOP_RETURN_IF_ERROR(CheckSpec(graph.schema(), SpecOf(task)));
    if (task.fanout() > kMaxFanout) {
      return Invalid("the fanout ", task.fanout(), " is above the limit of ", kMaxFanout);
    }
    if (task.skipped_edges() > 0 && task.fanout() != kAllNeighbours) {
      return Invalid("only the fanout -1 can skip edges");
    }
    KHOP_ASSIGN_OR_RETURN(const size_t count, CountOf(task.vertices()));
    rows += count;
  }
  KHOP_RETURN_IF_ERROR(AtMost(kMaxCallRows, rows, "vertices"));
  return request.accepts_part() ? absl::OkStatus() : CheckEdges(graph, request);
}

absl::Status CheckRequest(const StoredGraph& graph, const rpc::GatherRequest& request) {
  KHOP_RETURN_IF_ERROR(AtMost(kMaxCallTasks, request.tasks_size(), "tasks"));
  size_t rows = 0;
  size_t bytes = 0;
  for (const rpc::GatherRequest::Task& task : request.tasks()) {
    KHOP_RETURN_IF_ERROR(AtMost(kMaxTaskColumns, task.columns_size(), "columns in a task"));
    KHOP_ASSIGN_OR_RETURN(const size_t count, CountOf(task.rows()));
    rows += count;
    KHOP_RETURN_IF_ERROR(AtMost(kMaxCallRows, rows, "rows"));
    for (const int column : task.columns()) {
      KHOP_ASSIGN_OR_RETURN(const size_t row_bytes,
                            RowBytes(graph.schema(), {task.table(), column}));
      bytes += count * row_bytes;
    }
  }
  return AtMost(kMaxCallBytes, bytes, "bytes");
}

absl::Status CheckRequest(const StoredGraph& graph, const rpc::ReduceRequest& request) {
  KHOP_RETURN_IF_ERROR(AtMost(kMaxCallTasks, request.tasks_size(), "tasks"));
  size_t rows = 0;
  size_t values = 0;
  for (const rpc::ReduceRequest::Task& task : request.tasks()) {
    if (!rpc::ReduceRequest::Reduction_IsValid(task.reduction())) {
      return Invalid("this server has no reduction number ", task.reduction());
    }
    KHOP_ASSIGN_OR_RETURN(const size_t width, WidthOf(graph.schema(), SpecOf(task)));
    KHOP_ASSIGN_OR_RETURN(const size_t count, CountRows(task));
    rows += count;
    KHOP_RETURN_IF_ERROR(AtMost(kMaxCallRows, rows, "rows"));
    values += count * width;
  }
  return AtMost(kMaxCallValues, values, "values");
}

}  // namespace khop
