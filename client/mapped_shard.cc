#include "client/mapped_shard.h"

#include "sampler/find.h"
#include "sampler/gather.h"

namespace khop {
namespace {

absl::Status Perform(const StoredGraph& graph, const SampleTask& task) {
  task.out->clear();
  // Vertices in no order come in runs too short to sample one by one.
  const Selection& own = task.vertices;
  Buffer<Vertex> vertices;
  Buffer<int64_t> contexts;
  Buffer<int64_t> times;
  Buffer<Vertex> partners;
  return SampleNeighbours(graph, task.spec, own.Join(own.rows, vertices), *task.out,
                          {own.Join(task.each.contexts, contexts), own.Join(task.each.times, times),
                           own.Join(task.each.partners, partners)});
}

absl::Status Perform(const StoredGraph& graph, const GatherTask& task) {
  for (const GatherTarget& target : task.targets) {
    for (const RowRun run : task.rows.runs) {
      const ColumnRef column{task.table, target.column};
      const std::span<const Row> rows = task.rows.RowsOf(run);
      KHOP_RETURN_IF_ERROR(
          target.addresses != nullptr
              ? LocateRows(graph, column, rows, target.addresses + run.begin)
              : GatherRows(graph, column, rows, target.values + run.begin * target.row_bytes));
    }
  }
  return absl::OkStatus();
}

absl::Status Perform(const StoredGraph& graph, const ReduceTask& task) {
  return ReduceRows(graph, task.spec, task.groups);
}

absl::Status Perform(const StoredGraph& graph, const FindTask& task) {
  return FindVertices(graph, task.type, task.ids, task.vertices.data());
}

// Works only once advanced, so that remote shards get their requests first.
template <typename Task>
class MappedTransfer final : public Transfer {
 public:
  MappedTransfer(const StoredGraph& graph, std::span<const Task> tasks)
      : graph_(graph), tasks_(tasks) {}

  absl::StatusOr<bool> Advance() override {
    graph_.WatchFiles();
    for (const Task& task : tasks_) KHOP_RETURN_IF_ERROR(Perform(graph_, task));
    return true;
  }

 private:
  const StoredGraph& graph_;
  std::span<const Task> tasks_;
};

class MappedShard final : public Shard {
 public:
  explicit MappedShard(std::shared_ptr<const StoredGraph> graph) : graph_(std::move(graph)) {}

  bool is_remote() const override { return false; }
  std::unique_ptr<Transfer> Start(std::span<const SampleTask> tasks,
                                  const Caller& /*caller*/) override {
    return std::make_unique<MappedTransfer<SampleTask>>(*graph_, tasks);
  }
  std::unique_ptr<Transfer> Start(std::span<const GatherTask> tasks,
                                  const Caller& /*caller*/) override {
    return std::make_unique<MappedTransfer<GatherTask>>(*graph_, tasks);
  }
  std::unique_ptr<Transfer> Start(std::span<const ReduceTask> tasks,
                                  const Caller& /*caller*/) override {
    return std::make_unique<MappedTransfer<ReduceTask>>(*graph_, tasks);
  }
  std::unique_ptr<Transfer> Start(std::span<const FindTask> tasks,
                                  const Caller& /*caller*/) override {
    return std::make_unique<MappedTransfer<FindTask>>(*graph_, tasks);
  }

 private:
  std::shared_ptr<const StoredGraph> graph_;
};

}  // namespace

std::unique_ptr<Shard> NewMappedShard(std::shared_ptr<const StoredGraph> graph) {
  return std::make_unique<MappedShard>(std::move(graph));
}

}  // namespace khop
