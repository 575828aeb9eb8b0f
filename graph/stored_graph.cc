#include "graph/stored_graph.h"

#include "base/resources.h"
#include "graph/manifest.h"

namespace khop {

absl::StatusOr<std::shared_ptr<const StoredGraph>> StoredGraph::Open(const Path& path,
                                                                     ShardSpec shard) {
  auto graph = std::make_shared<StoredGraph>();
  KHOP_ASSIGN_OR_RETURN(graph->manifest_, ReadManifest(path));
  absl::StatusOr<Schema> schema = DecodeManifest(graph->manifest_);
  KHOP_RETURN_IF_ERROR(Within(schema.status(), path.native()));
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
  return graph;
}

absl::Status StoredGraph::Verify() const {
  for (const Chunk& each : chunks_) {
    if (!each.IsIntact()) return each.Damage();
  }
  return absl::OkStatus();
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
