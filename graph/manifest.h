#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "graph/schema.h"

namespace khop {

inline constexpr int kFormatVersion = 1;
inline constexpr int kMaxChunks = 4096;
inline constexpr int64_t kMaxColumnWidth = int64_t{1} << 24;

inline Path ManifestPath(const Path& graph) { return graph / "manifest"; }

// The content of a manifest file. The fingerprint is computed, not taken from `schema`.
std::string EncodeManifest(const Schema& schema);

// Every index and every standard column of the result has been checked.
absl::StatusOr<Schema> DecodeManifest(std::string_view content);

// The content of a graph folder's manifest, of which only the magic bytes have been checked.
absl::StatusOr<std::string> ReadManifest(const Path& graph);

}  // namespace khop
