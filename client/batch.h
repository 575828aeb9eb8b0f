#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "client/plan.h"

namespace khop {

// The distinct vertices of one type: the seeds, then those that each hop added, ascending.
struct VertexSet {
  Buffer<Vertex> vertices;
  // How many there were before the first hop, and after each.
  std::vector<int64_t> ends;
  // If the batch's trees grow apart, the one that each belongs to. It is then distinct in its tree.
  Buffer<uint32_t> trees;
};

// One hop's edges of one relation, as compressed columns. With `first_destination` 1,
// `offsets` [0, 2, 2, 3] and `sources` [4, 0, 4], the edges are 4>1, 0>1 and 4>3.
struct EdgeSet {
  Position first_destination{};
  Buffer<int64_t> offsets;
  Buffer<Position> sources;
  // Only if the plan asks, and in the order of `sources`: each edge's row in the table of the
  // stored relation that holds it, and the plan's edge columns as stored. One that it lacks is
  // empty.
  Buffer<Row> rows;
  std::vector<Buffer<std::byte>> columns;

  size_t destinations() const { return offsets.size() - 1; }
  std::span<const Position> SourcesOf(size_t destination) const {
    return {sources.data() + offsets[destination], sources.data() + offsets[destination + 1]};
  }
};

// Seeds with times each grow a tree of their own, since a shared vertex would hand a later seed's
// edges to an earlier one. Other seeds may too. The buffers are by tree, and empty otherwise.
struct Trees {
  bool grows_apart = false;
  // Keys its draws, and does not depend on the number of ranks.
  Buffer<int64_t> contexts;
  Buffer<int64_t> times;
};

// The pairs of a global batch of edges.
struct Targets {
  Buffer<Vertex> sources;
  Buffer<Vertex> destinations;
  // Empty if they have none.
  Buffer<int64_t> times;
};

// For edges as seeds.
struct Links {
  std::optional<int> relation;
  // By this rank's pair. Each has an equal run of `negatives`, which stand in for its destination.
  // Trees are numbered through the three in this order.
  Buffer<Position> sources;
  Buffer<Position> destinations;
  Buffer<Position> negatives;
  Targets targets;
  bool drops_targets = false;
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
  Trees trees;
  Links links;
  // Whatever its user derives from it, kept along so that its memory too is used again.
  std::shared_ptr<void> attachment;

  // Made at the first call. All batches of a loader must take the same type.
  template <typename T>
  T& Attached() {
    if (attachment == nullptr) attachment = std::make_shared<T>();
    return *static_cast<T*>(attachment.get());
  }

  // Removes the seeds, and keeps the memory.
  void Clear(size_t type_count);

  int64_t CountVertices() const;
  int64_t CountEdges() const;
  size_t CountBytes() const;
};

}  // namespace khop
