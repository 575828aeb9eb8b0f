#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "graph/schema.h"

namespace khop {

inline constexpr int64_t kAllNeighbours = -1;

// How a vertex's edges are chosen. docs/sampling.md has the odds and the costs. The values are
// those of proto/shard.proto.
enum class Strategy : uint8_t {
  kUniform,
  kWeight,
  // In proportion to the neighbour's in-degree.
  kInDegree,
  // The heaviest.
  kTopK,
  kLatest,
  // Uniform, with randomness keyed by the neighbour, so that vertices tend to share their picks.
  kLabor,
  // The edges that come from the vertex's partner. It asks whether an edge exists.
  kFromPartner,
};

// Those that users choose from, by value.
inline constexpr auto kStrategyNames =
    std::to_array<std::string_view>({"uniform", "weight", "in-degree", "top-k", "latest", "labor"});

struct SampleSpec {
  // Among the schema's stored relations.
  int relation = 0;
  // At most this many incoming edges per vertex. With all of them, the strategy plays no part.
  int64_t fanout = kAllNeighbours;
  uint64_t key = 0;
  // Whether to give each sampled edge's row too. It changes no draw.
  bool with_edge_rows = false;
  Strategy strategy = Strategy::kUniform;
  bool with_replacement = false;

  // The most edges that a vertex of this degree may get.
  size_t MostEdges(size_t degree) const {
    if (fanout == kAllNeighbours || degree == 0) return degree;
    return with_replacement ? static_cast<size_t>(fanout) : std::min<size_t>(degree, fanout);
  }
};

// What goes with the vertices of a sample. Each is empty or has an entry for every vertex.
struct PerVertex {
  // One vertex draws apart in each context.
  std::span<const int64_t> contexts;
  // Edges and neighbours of a later time are left out.
  std::span<const int64_t> times;
  // For `kFromPartner`.
  std::span<const Vertex> partners;

  bool empty() const { return contexts.empty() && times.empty() && partners.empty(); }
  PerVertex Part(size_t begin, size_t size) const {
    const auto part = [&](auto all) { return all.empty() ? all : all.subspan(begin, size); };
    return {part(contexts), part(times), part(partners)};
  }
};

absl::Status CheckSpec(const Schema& schema, const SampleSpec& spec);

// The column by which a relation's lists ascend before all else, if they have times.
std::optional<int> TimeColumnOf(const Schema& schema, const Relation& relation);

// Fails if a relation's edges have times that its lists do not show.
absl::Status CheckTimes(const Schema& schema, const Relation& relation);

// Whether the relation has the weights or times that the strategy goes by, if it goes by any.
bool Suits(Strategy strategy, const Schema& schema, const Relation& relation);

}  // namespace khop
