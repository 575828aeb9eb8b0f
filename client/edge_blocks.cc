#include "client/edge_blocks.h"

#include <algorithm>

namespace khop {
namespace {

// A mapped graph's block stays in the cache, and a server's is worth a round trip.
constexpr size_t kMappedEdges = 1 << 15;
constexpr size_t kRemoteEdges = 1 << 19;
// Up to here, blocks are large enough even if every vertex is taken to get its whole fanout.
constexpr int64_t kMaxTrustedFanout = 64;
constexpr size_t kDegreesAtOnce = 1 << 16;

// The most edges that each vertex gets, but for loops beyond its first.
absl::StatusOr<Buffer<uint64_t>> MostEdges(Router& router, const SampleSpec& spec,
                                           std::span<const Vertex> vertices) {
  if (spec.fanout != kAllNeighbours && spec.fanout <= kMaxTrustedFanout) {
    return Buffer<uint64_t>(vertices.size(), spec.fanout);
  }
  const Relation& relation = router.schema().StoredRelation(spec.relation);
  const int table = router.schema().types[relation.destination_type].table;
  Buffer<uint64_t> edges(vertices.size());
  if (router.schema().IsNarrow(relation)) {
    KHOP_ASSIGN_OR_RETURN(const auto narrow,
                          router.Read<uint32_t>(table, relation.DegreeColumn(), vertices));
    std::ranges::copy(narrow, edges.begin());
  } else {
    KHOP_ASSIGN_OR_RETURN(edges, router.Read<uint64_t>(table, relation.DegreeColumn(), vertices));
  }
  for (uint64_t& each : edges) each = spec.MostEdges(std::min(each, kRemoteEdges) + 1);
  return edges;
}

}  // namespace

absl::Status ForEachBlock(Router& router, const SampleSpec& spec, std::span<const Vertex> vertices,
                          size_t max_vertices, absl::FunctionRef<absl::Status(RowRun)> use) {
  const size_t max_edges = router.client().has_remote_shards() ? kRemoteEdges : kMappedEdges;
  for (size_t done = 0; done < vertices.size(); done += kDegreesAtOnce) {
    const size_t size = std::min(kDegreesAtOnce, vertices.size() - done);
    KHOP_ASSIGN_OR_RETURN(const auto edges, MostEdges(router, spec, vertices.subspan(done, size)));
    for (size_t begin = 0; begin < size;) {
      size_t end = begin + 1;
      for (size_t held = edges[begin]; end < size && end - begin < max_vertices; ++end) {
        held += edges[end];
        if (held > max_edges) break;
      }
      KHOP_RETURN_IF_ERROR(use({done + begin, end - begin}));
      begin = end;
    }
  }
  return absl::OkStatus();
}

}  // namespace khop
