#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/status.h"
#include "graph/ids.h"
#include "sampler/keys.h"

namespace khop {

enum class Layout : uint8_t {
  // Each hop samples every vertex reached so far, so a seed's result does not depend on the other
  // seeds. These are DGL's blocks.
  kBlocks,
  // Each hop samples only the vertices that the previous hop added, as PyG does.
  kSubgraph,
};

struct ColumnRequest {
  std::string name;
  int type = 0;
  bool seeds_only = false;
  // Rows of mapped shards are not copied. The batch's `addresses` say where each row lies.
  bool in_place = false;
};

// What a batch holds, given its seeds.
struct Plan {
  // One per hop, from the seeds outwards, for each relation. `kAllNeighbours` takes all.
  std::vector<int64_t> fanouts;
  Layout layout = Layout::kBlocks;
  std::vector<ColumnRequest> columns;
  // Of every sampled edge, so each relation must have them.
  std::vector<std::string> edge_columns;
};

// Reads "15,10" or "all,all".
absl::StatusOr<std::vector<int64_t>> ParseFanouts(std::string_view text);
std::string FormatFanouts(std::span<const int64_t> fanouts);

// The distinct vertices of one type: the seeds, then those that each hop added, ascending.
struct VertexSet {
  Buffer<Vertex> vertices;
  // How many there were before the first hop, and after each.
  std::vector<int64_t> ends;
};

// One hop's edges of one relation, as compressed columns. With `first_destination` 1,
// `offsets` [0, 2, 2, 3] and `sources` [4, 0, 4], the edges are 4>1, 0>1 and 4>3.
struct EdgeSet {
  Position first_destination{};
  Buffer<int64_t> offsets;
  Buffer<Position> sources;
  // Only if the plan has edge columns, and in the order of `sources`: each edge's row in its
  // relation's table, and those columns as stored.
  Buffer<Row> rows;
  std::vector<Buffer<std::byte>> columns;

  size_t destinations() const { return offsets.size() - 1; }
  std::span<const Position> SourcesOf(size_t destination) const {
    return {sources.data() + offsets[destination], sources.data() + offsets[destination + 1]};
  }
};

struct Batch {
  StepId id;
  // Seeds in this step over all ranks.
  int64_t global_size = 0;
  // Each seed's place in the list or split that it came from.
  Buffer<int64_t> seed_ordinals;
  // By vertex type.
  std::vector<VertexSet> types;
  // By hop, then by relation.
  std::vector<std::vector<EdgeSet>> hops;
  // The plan's columns, as stored, in the order of their vertices.
  std::vector<Buffer<std::byte>> columns;
  // By column, and empty unless it is in place. They hold while the client lives.
  std::vector<Buffer<const std::byte*>> addresses;
  // Whatever its user derives from it, kept along so that its memory too is used again.
  std::shared_ptr<void> attachment;

  // Made at the first call. All batches of a loader must take the same type.
  template <typename T>
  T& Attached() {
    if (attachment == nullptr) attachment = std::make_shared<T>();
    return *static_cast<T*>(attachment.get());
  }

  int64_t CountVertices() const;
  int64_t CountEdges() const;
  size_t CountBytes() const;
};

}  // namespace khop
