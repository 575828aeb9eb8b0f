#include "client/portions.h"

#include <algorithm>
#include <numeric>

#include "graph/manifest.h"
#include "proto/limits.h"

namespace khop {

static_assert(kMaxColumnWidth * sizeof(int64_t) <= kMaxCallBytes, "any row fits a call");
static_assert(MaxReducedRows(kMaxColumnWidth) > 0);

absl::StatusOr<SampleSpec> WithinFanoutLimit(const Schema& schema, SampleSpec spec) {
  KHOP_RETURN_IF_ERROR(CheckSpec(schema, spec));
  if (spec.fanout <= kMaxFanout) return spec;
  const bool takes_all_it_can = spec.strategy == Strategy::kUniform && !spec.with_replacement;
  // A vertex's edges lie in one chunk.
  const Table& edges = schema.tables[schema.StoredRelation(spec.relation).table];
  for (int chunk = 0; chunk < schema.chunks(); ++chunk) {
    if (takes_all_it_can && edges.RowsIn(chunk) <= spec.fanout) continue;
    return Invalid("the fanout ", spec.fanout, " is above the limit of ", kMaxFanout,
                   "; lower it, or take `all`");
  }
  spec.fanout = kAllNeighbours;
  return spec;
}

Selection RowsLeft::Front(size_t count) {
  if (count == size_ && dropped_ == 0) return rest_;
  front_.clear();
  for (size_t i = 0; count > 0; ++i) {
    const size_t done = i == 0 ? dropped_ : 0;
    front_.push_back({rest_.runs[i].begin + done, std::min(count, rest_.runs[i].size - done)});
    count -= front_.back().size;
  }
  return {rest_.rows, front_};
}

void RowsLeft::Drop(size_t count) {
  size_ -= count;
  if (size_ == 0) return;
  for (dropped_ += count; dropped_ >= rest_.runs.front().size; rest_.runs = rest_.runs.subspan(1)) {
    dropped_ -= rest_.runs.front().size;
  }
}

SamplePortions::SamplePortions(std::span<const SampleTask> tasks) {
  for (const SampleTask& task : tasks) {
    task.out->clear();
    work_.push_back({task, RowsLeft(task.vertices)});
  }
}

void SamplePortions::Work::TakeInAnswer() {
  Buffer<int64_t>& counts = task.out->counts;
  if (counts.size() == task.kept_counts) return;
  const size_t counted = std::reduce(counts.begin() + task.kept_counts, counts.end(), int64_t{0});
  const size_t received = task.skipped_edges + task.out->sources.size() - task.kept_edges;
  task.skipped_edges = 0;
  if (received < counted) {
    // The next call counts this vertex again.
    task.skipped_edges = counts.back() - (counted - received);
    counts.resize(counts.size() - 1);
  }
  left.Drop(counts.size() - task.kept_counts);
  task.kept_counts = counts.size();
  task.kept_edges = task.out->sources.size();
}

void SamplePortions::Next(std::vector<SampleTask>& call) {
  call.clear();
  size_t room = kMaxCallRows;
  for (Work& work : work_) {
    work.TakeInAnswer();
    // What goes with a vertex makes the request up to four times as long.
    const size_t cost = work.task.each.empty() ? 1 : 4;
    const size_t rows = std::min(room / cost, work.left.size());
    if (rows == 0 || call.size() == kMaxCallTasks) continue;
    call.emplace_back(work.task).vertices = work.left.Front(rows);
    room -= rows * cost;
  }
}

GatherPortions::GatherPortions(std::span<const GatherTask> tasks) {
  for (GatherTask task : tasks) {
    for (std::span<const GatherTarget> rest = task.targets; !rest.empty();) {
      size_t columns = 0;
      size_t row_bytes = 0;
      while (columns < std::min(rest.size(), kMaxTaskColumns) &&
             row_bytes + rest[columns].row_bytes <= kMaxCallBytes) {
        row_bytes += rest[columns++].row_bytes;
      }
      task.targets = rest.first(columns);
      work_.push_back({task, row_bytes, RowsLeft(task.rows)});
      rest = rest.subspan(columns);
    }
  }
}

void GatherPortions::Next(std::vector<GatherTask>& call) {
  call.clear();
  size_t row_room = kMaxCallRows;
  size_t byte_room = kMaxCallBytes;
  for (Work& work : work_) {
    const size_t rows = std::min({row_room, byte_room / work.row_bytes, work.left.size()});
    if (rows == 0 || call.size() == kMaxCallTasks) continue;
    call.emplace_back(work.task).rows = work.left.Front(rows);
    work.left.Drop(rows);
    row_room -= rows;
    byte_room -= rows * work.row_bytes;
  }
}

void ReducePortions::Next(std::vector<ReduceTask>& call) {
  call.clear();
  size_t taken = 0;
  for (ReduceTask& task : left_) {
    const auto [sizes, rows, results] = task.groups;
    const size_t room = MaxReducedRows(task.width) - taken;
    size_t groups = 0;
    size_t count = 0;
    while (groups < sizes.size() && count + sizes[groups] <= room) count += sizes[groups++];
    if (groups == 0) continue;
    call.emplace_back(task).groups = {sizes.first(groups), rows.first(count),
                                      results.first(groups)};
    task.groups = {sizes.subspan(groups), rows.subspan(count), results.subspan(groups)};
    taken += count;
  }
}

}  // namespace khop
