#pragma once

#include "base/files.h"
#include "graph/graph_writer.h"
#include "ingest/incoming.h"
#include "ingest/input_graph.h"
#include "ingest/progress.h"

namespace khop {

struct StoreOptions {
  Path out;
  IfExists if_exists = IfExists::kRefuse;
  // Float32, or one of the 16-bit floats, which round.
  Dtype feature_type = Dtype::kFloat32;
  // Stores edges in 64 bits even where 32 would do.
  bool wide_edges = false;
  ProgressObserver observer;
};

struct StoreReport {
  Schema schema;
  // By type, the vertices without any edge.
  std::vector<int64_t> isolated;
  // By relation.
  std::vector<EdgeCensus> edges;
};

// Writes `input`, whose edges name only vertices that it has, as a stored graph.
absl::StatusOr<StoreReport> StoreGraph(InputGraph input, const StoreOptions& options);

}  // namespace khop
