#include "client/batch.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "sampler/neighbours.h"

namespace khop {

absl::StatusOr<std::vector<int64_t>> ParseFanouts(std::string_view text) {
  std::vector<int64_t> fanouts;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    int64_t& fanout = fanouts.emplace_back(kAllNeighbours);
    if (absl::StripAsciiWhitespace(part) == "all") continue;
    if (!absl::SimpleAtoi(part, &fanout) || fanout < 0) {
      return Invalid("'", text, "' is not a count or `all` for each hop, as in 15,10 or all,all");
    }
  }
  return fanouts;
}

std::string FormatFanouts(std::span<const int64_t> fanouts) {
  return absl::StrJoin(fanouts, ",", [](std::string* out, int64_t fanout) {
    absl::StrAppend(out, fanout == kAllNeighbours ? "all" : absl::StrCat(fanout));
  });
}

int64_t Batch::CountVertices() const {
  int64_t count = 0;
  for (const VertexSet& type : types) count += std::ssize(type.vertices);
  return count;
}

int64_t Batch::CountEdges() const {
  int64_t count = 0;
  for (const std::vector<EdgeSet>& hop : hops) {
    for (const EdgeSet& edges : hop) count += std::ssize(edges.sources);
  }
  return count;
}

size_t Batch::CountBytes() const {
  size_t bytes = sizeof(Batch) + seed_ordinals.size_bytes() + CountVertices() * sizeof(Vertex);
  for (const std::vector<EdgeSet>& hop : hops) {
    for (const EdgeSet& edges : hop) {
      bytes += edges.offsets.size_bytes() + edges.sources.size_bytes() + edges.rows.size_bytes();
      for (const Buffer<std::byte>& column : edges.columns) bytes += column.size();
    }
  }
  for (const Buffer<std::byte>& column : columns) bytes += column.size();
  return bytes;
}

}  // namespace khop
