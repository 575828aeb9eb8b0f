#pragma once

#include <span>

#include "base/files.h"
#include "ingest/input_graph.h"

namespace khop {

// Without node files, the vertices are those that the edges name.
absl::StatusOr<InputGraph> ReadCsvGraph(std::span<const Path> edge_files,
                                        std::span<const Path> node_files);

}  // namespace khop
