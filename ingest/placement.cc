#include "ingest/placement.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/permutation.h"
#include "graph/manifest.h"

namespace khop {
namespace {

// Vertices of all types in one numbering, type after type.
std::vector<uint32_t> FirstOfEachType(std::span<const InputVertices> types) {
  std::vector<uint32_t> firsts = {0};
  for (const InputVertices& type : types) firsts.push_back(firsts.back() + type.ids.size());
  return firsts;
}

// About what each vertex takes on disk, in the joint numbering.
Buffer<uint64_t> BytesOfVertices(std::span<const InputVertices> types,
                                 std::span<const IncomingEdges> relations,
                                 std::span<const uint32_t> firsts) {
  constexpr size_t kFixedBytes = 32;
  constexpr size_t kBytesPerList = 8;
  Buffer<uint64_t> bytes;
  for (const InputVertices& type : types) {
    std::fill_n(bytes.extend(type.ids.size()), type.ids.size(),
                kFixedBytes + type.feature_width * sizeof(float));
  }
  for (const IncomingEdges& edges : relations) {
    const int type = edges.destination_type();
    for (InputRow row = 0; row < types[type].ids.size(); ++row) {
      bytes[firsts[type] + row] += kBytesPerList + edges.Of(row).size_bytes();
    }
  }
  return bytes;
}

// Enough for an even cut into many shards, and few enough to map in milliseconds.
int ChunksFor(uint64_t bytes, size_t vertices) {
  constexpr uint64_t kChunkBytes = 2 << 20;
  constexpr uint64_t kMinChunks = 64;
  const auto chunks =
      std::clamp<uint64_t>(std::bit_ceil(bytes / kChunkBytes), kMinChunks, kMaxChunks);
  return static_cast<int>(std::min(chunks, vertices));
}

}  // namespace

std::vector<TypePlacement> PlaceVertices(std::span<const InputVertices> types,
                                         std::span<const IncomingEdges> relations) {
  const std::vector<uint32_t> firsts = FirstOfEachType(types);
  const Buffer<uint64_t> bytes = BytesOfVertices(types, relations, firsts);
  const uint64_t total = std::reduce(bytes.begin(), bytes.end());
  const int chunks = ChunksFor(total, bytes.size());
  const Permutation order(bytes.size(), /*key=*/0);

  std::vector<TypePlacement> placements(types.size());
  for (size_t type = 0; type < types.size(); ++type) {
    placements[type].numbers.resize(types[type].ids.size());
    placements[type].bounds.assign(chunks + 1, 0);
  }
  uint64_t before = 0;
  for (size_t place = 0; place < bytes.size(); ++place) {
    const auto vertex = static_cast<uint32_t>(order(place));
    const size_t type = std::ranges::upper_bound(firsts, vertex) - firsts.begin() - 1;
    TypePlacement& placement = placements[type];
    placement.numbers[vertex - firsts[type]] = placement.rows.size();
    placement.rows.push_back(vertex - firsts[type]);
    ++placement.bounds[(before + bytes[vertex] / 2) * chunks / total + 1];
    before += bytes[vertex];
  }
  for (TypePlacement& placement : placements) {
    std::partial_sum(placement.bounds.begin(), placement.bounds.end(), placement.bounds.begin());
  }
  return placements;
}

}  // namespace khop
