#pragma once

#include "base/files.h"
#include "graph/graph_writer.h"
#include "ingest/input_graph.h"

namespace khop {

struct StoreOptions {
  Path out;
  IfExists if_exists = IfExists::kRefuse;
  // Applies to the relations whose two ends have one type.
  bool undirected = false;
  // Float32, or one of the 16-bit floats, which round.
  Dtype feature_type = Dtype::kFloat32;
  // Stores edges in 64 bits even where 32 would do.
  bool wide_edges = false;
};

// Writes `input`, whose edges name only vertices that it has, as a stored graph.
absl::StatusOr<Schema> StoreGraph(InputGraph input, const StoreOptions& options);

}  // namespace khop
