#pragma once

#include <span>
#include <vector>

#include "client/shard.h"

// Cuts one remote shard's tasks into calls that stay within proto/limits.h. Usual work is one call.
namespace khop {

// A spec that gives the same sample and that a server takes, or why there is none. A fanout that no
// vertex can exceed becomes `kAllNeighbours`.
absl::StatusOr<SampleSpec> WithinFanoutLimit(const Schema& schema, SampleSpec spec);

// The rows of a selection that are still to be done.
class RowsLeft {
 public:
  explicit RowsLeft(const Selection& all) : rest_(all), size_(all.CountRows()) {}

  size_t size() const { return size_; }
  // The first `count` of them. It is valid until the next call.
  Selection Front(size_t count);
  void Drop(size_t count);

 private:
  Selection rest_;
  size_t size_;
  // Of the first run.
  size_t dropped_ = 0;
  std::vector<RowRun> front_;
};

// Only the server knows the degrees, so it ends a call at the limit, and the next goes on there.
class SamplePortions {
 public:
  explicit SamplePortions(std::span<const SampleTask> tasks = {});

  // Gives the next call's tasks, or none at the end. The previous call must be complete.
  void Next(std::vector<SampleTask>& call);

 private:
  struct Work {
    SampleTask task;
    RowsLeft left;

    void TakeInAnswer();
  };

  std::vector<Work> work_;
};

class GatherPortions {
 public:
  explicit GatherPortions(std::span<const GatherTask> tasks = {});

  // Gives the next call's tasks, or none at the end.
  void Next(std::vector<GatherTask>& call);

 private:
  struct Work {
    GatherTask task;
    // Of all the task's targets together.
    size_t row_bytes;
    RowsLeft left;
  };

  std::vector<Work> work_;
};

// For a few tasks of one width, whose groups each have from 1 to `MaxReducedRows` rows.
class ReducePortions {
 public:
  explicit ReducePortions(std::span<const ReduceTask> tasks = {})
      : left_(tasks.begin(), tasks.end()) {}

  // Gives the next call's tasks, or none at the end.
  void Next(std::vector<ReduceTask>& call);

 private:
  std::vector<ReduceTask> left_;
};

}  // namespace khop
