#pragma once

#include "base/files.h"

namespace khop::fuzz {

// Reads a stored graph as `khop info` and a loader do, and checks that each batch points only into
// itself. It carries on after a failure, and returns the first.
absl::Status WalkGraph(const Path& path);

}  // namespace khop::fuzz
