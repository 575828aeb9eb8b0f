#pragma once

#include <limits>
#include <memory>
#include <semaphore>
#include <span>
#include <stop_token>
#include <vector>

#include "base/buffer.h"
#include "base/status.h"
#include "graph/ids.h"
#include "sampler/neighbours.h"
#include "sampler/reduce.h"

namespace khop {

// The thread on whose behalf a shard works.
struct Caller {
  // Ends any wait with CANCELLED.
  std::stop_token stop;
  // If set, the thread holds one of these while it computes, and lends it out while it waits.
  std::counting_semaphore<>* cores = nullptr;
};

// The indices [begin, begin + size).
struct RowRun {
  size_t begin = 0;
  size_t size = 0;
};

// The part of `rows` that falls to one shard.
struct Selection {
  std::span<const Row> rows;
  std::span<const RowRun> runs;

  std::span<const Row> RowsOf(RowRun run) const { return rows.subspan(run.begin, run.size); }
  // The selected of `values`, which lie beside `rows`. Several runs are joined in `room`.
  template <typename T>
  std::span<const T> Join(std::span<const T> values, Buffer<T>& room) const {
    if (values.empty()) return {};
    if (runs.size() == 1) return values.subspan(runs.front().begin, runs.front().size);
    room.clear();
    for (const RowRun run : runs) room.append(values.subspan(run.begin, run.size));
    return room;
  }
  size_t CountRows() const {
    size_t count = 0;
    for (const RowRun run : runs) count += run.size;
    return count;
  }
};

// The rows [begin, end), outside which a reply must name none.
struct RowBounds {
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
};

struct SampleTask {
  SampleSpec spec;
  Selection vertices;
  // Receives the runs' samples, one after another.
  Neighbours* out = nullptr;
  // Beside `vertices.rows`.
  PerVertex each;

  // The rest is for remote shards. What earlier calls put into `out` stays, and includes
  // `skipped_edges` of the first vertex, but not its count.
  size_t kept_counts = 0;
  size_t kept_edges = 0;
  size_t skipped_edges = 0;
  RowBounds sources;
  RowBounds edges;
};

// The value of `rows[i]` goes to `values + i * row_bytes`.
struct GatherTarget {
  int column = 0;
  size_t row_bytes = 0;
  std::byte* values = nullptr;
  // If set, a mapped shard puts the value's own address at `addresses[i]` instead.
  const std::byte** addresses = nullptr;
};

struct GatherTask {
  int table = 0;
  Selection rows;
  std::span<const GatherTarget> targets;
  // If set, remote values that point somewhere are checked against it.
  const Schema* schema = nullptr;
};

struct ReduceTask {
  ReduceSpec spec;
  // Of the column.
  size_t width = 0;
  Groups groups;
};

struct FindTask {
  int type = 0;
  std::span<const UserId> ids;
  std::span<Vertex> vertices;
  RowBounds found;
};

// Work that a shard has begun. Destroying it abandons the work.
class Transfer {
 public:
  virtual ~Transfer() = default;
  // Does the next piece of the work, and returns whether it is complete.
  virtual absl::StatusOr<bool> Advance() = 0;
};

// A run of chunks, near or far. Tasks and caller must outlive their transfer. Threads may share
// a shard.
class Shard {
 public:
  virtual ~Shard() = default;

  virtual bool is_remote() const = 0;
  virtual std::unique_ptr<Transfer> Start(std::span<const SampleTask> tasks,
                                          const Caller& caller) = 0;
  virtual std::unique_ptr<Transfer> Start(std::span<const GatherTask> tasks,
                                          const Caller& caller) = 0;
  virtual std::unique_ptr<Transfer> Start(std::span<const ReduceTask> tasks,
                                          const Caller& caller) = 0;
  virtual std::unique_ptr<Transfer> Start(std::span<const FindTask> tasks,
                                          const Caller& caller) = 0;
};

}  // namespace khop
