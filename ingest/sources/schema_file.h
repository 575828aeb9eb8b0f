#pragma once

#include "ingest/sources/source.h"

namespace khop {

// Reads a TOML file of vertex types and relations, which keep the file's order.
absl::StatusOr<GraphSource> ReadSchemaFile(const Path& path);

}  // namespace khop
