#pragma once

#include "client/batch_builder.h"
#include "tests/cpp/support.h"

namespace khop {

// A graph with weights and times, in plain containers that tests read as the truth. An id is an
// index: of a vertex in its type, and of an edge in its relation.
struct RichGraph {
  struct Type {
    int size = 0;
    // Each is empty or has an entry for every vertex.
    std::vector<float> weights;
    std::vector<int64_t> times;
  };
  struct Edge {
    int64_t source = 0;
    int64_t destination = 0;
    float weight = 1;
    int64_t time = 0;
  };
  struct Edges {
    int source_type = 0;
    int destination_type = 0;
    std::vector<Edge> list;
    bool has_times = true;
    bool has_outgoing = true;
  };

  std::vector<Type> types;
  std::vector<Edges> relations;

  // Two types, of which the second has times. Relation 0 stays within the first, 1 leads from it to
  // the second, and 2 back, without times. Weights and times often tie, and some weights are 0.
  static RichGraph Random(uint64_t seed, int max_size);

  // With all that import can add.
  void Store(const StoreOptions& options) const;
};

// A stored `RichGraph`, mapped.
class RichFixture {
 public:
  explicit RichFixture(RichGraph graph, bool wide_edges = false);

  const Path& path() const { return folder_.path(); }
  Router& router() { return router_; }
  const Schema& schema() const { return router_.schema(); }
  std::vector<Vertex> Find(int type, const std::vector<int64_t>& ids);
  std::vector<int64_t> IdsOf(int type, std::span<const Vertex> vertices);
  // The plan's first edge column must be `id`.
  static std::span<const int64_t> EdgeIdsOf(const EdgeSet& edges, size_t destination);

  const RichGraph model;

 private:
  ScratchFolder folder_ = NewFolder();
  Router router_;
};

}  // namespace khop
