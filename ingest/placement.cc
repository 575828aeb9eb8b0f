#include "ingest/placement.h"

#include <algorithm>
#include <numeric>

#include "graph/manifest.h"
#include "ingest/order/locality_order.h"

namespace khop {
namespace {

// Vertices of all types in one numbering, type after type.
std::vector<uint32_t> FirstOfEachType(std::span<const InputVertices> types) {
  std::vector<uint32_t> firsts = {0};
  for (const InputVertices& type : types) firsts.push_back(firsts.back() + type.ids.size());
  return firsts;
}

size_t BytesOf(const Attributes& attributes, Dtype feature_type) {
  return attributes.features.width * SizeOf(feature_type) +
         (attributes.weights.empty() ? 0 : sizeof(float)) +
         (attributes.times.empty() ? 0 : sizeof(int64_t));
}

// In the joint numbering. The bytes are about what a vertex takes on disk.
Array<Load> LoadsOf(std::span<const InputVertices> types, std::span<const IncomingEdges> relations,
                    std::span<const uint32_t> firsts, Dtype feature_type) {
  constexpr size_t kBytesPerVertex = 24;
  constexpr size_t kBytesPerList = 8;
  constexpr size_t kBytesPerSplitMember = 8;
  Array<Load> loads;
  for (const InputVertices& type : types) {
    const size_t bytes = kBytesPerVertex + BytesOf(type.attributes, feature_type) +
                         type.targets.width * sizeof(float);
    for (InputRow row = 0; row < type.ids.size(); ++row) {
      const SplitIndex split = type.splits.empty() ? kNoSplit : type.splits[row];
      const size_t text = type.texts.empty() ? 0 : type.texts[row].size();
      loads.push_back({bytes + text + (split == kNoSplit ? 0 : kBytesPerSplitMember),
                       split != kNoSplit && kSplitNames[split] == kTrainSplit ? 1U : 0U});
    }
  }
  for (const IncomingEdges& edges : relations) {
    const int type = edges.destination_type();
    const size_t bytes = sizeof(InputRow) + BytesOf(edges.attributes(), feature_type);
    for (InputRow row = 0; row < types[type].ids.size(); ++row) {
      loads[firsts[type] + row].bytes += kBytesPerList + edges.Of(row).size() * bytes;
    }
  }
  return loads;
}

// All relations as one undirected graph, in the joint numbering.
IncomingEdges Join(std::span<const IncomingEdges> relations, std::span<const uint32_t> firsts,
                   const ProgressObserver& observer) {
  InputEdges joint{.name = "neighbours", .undirected = true};
  for (const IncomingEdges& edges : relations) {
    const uint32_t first = firsts[edges.destination_type()];
    for (InputRow row = 0; first + row < firsts[edges.destination_type() + 1]; ++row) {
      for (const InputRow source : edges.Of(row)) {
        joint.sources.push_back(firsts[edges.source_type()] + source);
        joint.destinations.push_back(first + row);
      }
    }
  }
  return {std::move(joint), firsts.back(), observer};
}

absl::StatusOr<Array<uint32_t>> Order(std::span<const IncomingEdges> relations,
                                      std::span<const uint32_t> firsts, std::span<const Load> loads,
                                      const ProgressObserver& observer) {
  const auto order = [&](const IncomingEdges& edges) {
    return OrderByLocality(
        {.offsets = edges.offsets(), .neighbours = edges.sources(), .loads = loads}, observer);
  };
  const bool is_joint = firsts.size() == 2 && relations.size() == 1 && relations[0].is_symmetric();
  return is_joint ? order(relations[0]) : order(Join(relations, firsts, observer));
}

// As many as possible, for an even cut into any number of shards, while each still fills a huge
// page: Linux can then map it with one, which makes sampling a fifth quicker.
int ChunksFor(uint64_t bytes, size_t vertices) {
  constexpr uint64_t kMinChunkBytes = kHugePageBytes + kHugePageBytes / 32;
  constexpr uint64_t kStep = 64;
  const auto chunks =
      std::clamp<uint64_t>(bytes / kMinChunkBytes / kStep * kStep, kStep, kMaxChunks);
  return static_cast<int>(std::min(chunks, vertices));
}

}  // namespace

absl::StatusOr<std::vector<TypePlacement>> PlaceVertices(std::span<const InputVertices> types,
                                                         std::span<const IncomingEdges> relations,
                                                         Dtype feature_type,
                                                         const ProgressObserver& observer) {
  const std::vector<uint32_t> firsts = FirstOfEachType(types);
  const Array<Load> loads = LoadsOf(types, relations, firsts, feature_type);
  const uint64_t total = Sum(loads).bytes;
  const int chunks = ChunksFor(total, loads.size());
  KHOP_ASSIGN_OR_RETURN(const Array<uint32_t> order, Order(relations, firsts, loads, observer));

  std::vector<TypePlacement> placements(types.size());
  for (size_t type = 0; type < types.size(); ++type) {
    placements[type].numbers.resize(types[type].ids.size());
    placements[type].bounds.assign(chunks + 1, 0);
  }
  uint64_t before = 0;
  for (const uint32_t vertex : order) {
    const size_t type = std::ranges::upper_bound(firsts, vertex) - firsts.begin() - 1;
    TypePlacement& placement = placements[type];
    placement.numbers[vertex - firsts[type]] = placement.rows.size();
    placement.rows.push_back(vertex - firsts[type]);
    ++placement.bounds[(before + loads[vertex].bytes / 2) * chunks / total + 1];
    before += loads[vertex].bytes;
  }
  for (TypePlacement& placement : placements) {
    std::partial_sum(placement.bounds.begin(), placement.bounds.end(), placement.bounds.begin());
  }
  return placements;
}

}  // namespace khop
