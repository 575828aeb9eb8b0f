#pragma once

#include <cstdint>

#include "base/files.h"

namespace khop {

struct GenerateOptions {
  Path folder;
  int64_t nodes = 10'000;
  // The mean degree, once imported as undirected.
  int64_t degree = 10;
  uint64_t seed = 0;
};

// Writes nodes.csv and edges.csv of a graph with planted classes. A vertex's own features tell
// little about its class, and its neighbours' tell much. Overwrites nothing.
absl::Status GenerateTables(const GenerateOptions& options);

}  // namespace khop
