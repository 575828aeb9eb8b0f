#pragma once

#include <string_view>

#include "base/files.h"
#include "ingest/input_graph.h"

namespace khop {

inline constexpr std::string_view kNpyEdgeFile = "edge_index.npy";

// Reads edge_index.npy and whichever of x, y, train_idx, valid_idx and test_idx lie beside it.
// A vertex's id is its row.
absl::StatusOr<InputGraph> ReadNpyGraph(const Path& folder);

}  // namespace khop
