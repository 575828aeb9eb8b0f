#pragma once

#include <span>

#include "ingest/sources/settings.h"

namespace khop {

// Finds a graph's files from `path`, which is a folder in a known layout, an .npz archive, a schema
// file, a file of edges, or empty. The choices win over what is found there.
absl::StatusOr<GraphSource> FindSource(const Path& path, std::span<const Choice> choices);

}  // namespace khop
