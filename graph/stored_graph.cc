#include "graph/stored_graph.h"

#include <bit>
#include <chrono>
#include <limits>

#include "base/resources.h"
#include "graph/manifest.h"

namespace khop {

absl::StatusOr<std::shared_ptr<const StoredGraph>> StoredGraph::Open(const Path& path,
                                                                     ShardSpec shard) {
  auto graph = std::make_shared<StoredGraph>();
  KHOP_ASSIGN_OR_RETURN(graph->manifest_, ReadManifest(path));
  absl::StatusOr<Schema> schema = DecodeManifest(graph->manifest_);
  KHOP_RETURN_IF_ERROR(Within(schema.status(), ManifestPath(path).native()));
  graph->schema_ = *std::move(schema);
  KHOP_ASSIGN_OR_RETURN(graph->range_, graph->schema_.ChunksOf(shard));
  graph->chunks_.reserve(graph->range_.end - graph->range_.begin);
  size_t bytes = 0;
  for (int index = graph->range_.begin; index < graph->range_.end; ++index) {
    KHOP_ASSIGN_OR_RETURN(Chunk chunk, Chunk::Open(path, graph->schema_, index));
    bytes += chunk.file().bytes().size();
    graph->chunks_.push_back(std::move(chunk));
  }
  // A shard that has to be paged would read 2 MiB for every row that it misses.
  if (bytes < AvailableMemory() / 2) {
    for (const Chunk& chunk : graph->chunks_) chunk.file().AskForHugePages();
  }
  for (int table = 0; table < graph->schema_.tables.size(); ++table) {
    graph->guides_.push_back(graph->GuideTo(table));
  }
  return graph;
}

StoredGraph::Guide StoredGraph::GuideTo(int table) const {
  constexpr size_t kMaxMarksPerChunk = 8;
  const Table& rows = schema_.tables[table];
  const uint64_t held = rows.RowsIn(range_);
  Guide guide{.shift = std::bit_width(held / (kMaxMarksPerChunk * chunks_.size()))};
  int chunk = range_.begin;
  for (uint64_t row = 0; row < held; row += uint64_t{1} << guide.shift) {
    while (row >= rows.RowsIn({range_.begin, chunk + 1})) ++chunk;
    guide.chunks.push_back(chunk);
  }
  guide.sections.resize(rows.columns.size());
  for (int column = 0; column < rows.columns.size(); ++column) {
    for (const Chunk& each : chunks_) guide.sections[column].push_back(each.Section(table, column));
  }
  return guide;
}

absl::Status StoredGraph::Verify() const {
  for (const Chunk& each : chunks_) {
    if (!each.IsIntact()) return each.Damage();
  }
  return absl::OkStatus();
}

void StoredGraph::WatchFiles() const {
  // Looking takes a system call per chunk, and is held to this fraction of one thread's time.
  constexpr int64_t kPausePerLook = 250;
  // So that a look that was descheduled does not put off the next for minutes.
  constexpr int64_t kMaxPauseNs = 5'000'000'000;
  const auto now = [] {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  const int64_t start = now();
  int64_t due = next_look_.load(std::memory_order_relaxed);
  if (start < due ||
      !next_look_.compare_exchange_strong(due, std::numeric_limits<int64_t>::max())) {
    return;
  }
  for (const Chunk& each : chunks_) each.LookForChange();
  const int64_t end = now();
  next_look_ = end + std::min(kPausePerLook * (end - start), kMaxPauseNs);
}

absl::Status StoredGraph::NotHeld(int table, Row row) const {
  const Table& rows = schema_.tables[table];
  if (Number(row) < 0 || Number(row) >= rows.rows()) {
    return Invalid("the table '", rows.name, "' has ", rows.rows(), " rows and no row ",
                   Number(row));
  }
  return Refused("row ", Number(row), " of '", rows.name, "' lies in another shard");
}

}  // namespace khop
