#pragma once

#include "ingest/sources/source.h"

// The Open Graph Benchmark's data sets, as they are downloaded.
namespace khop {

// The folder that holds `raw`, if `path` is that folder or `raw` itself.
std::optional<Path> FindOgbRoot(const Path& path);

absl::StatusOr<GraphSource> ReadOgbLayout(const Path& root);

}  // namespace khop
