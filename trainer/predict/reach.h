#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "client/seeds.h"

namespace khop {

// The vertices whose rows a layer has, in order.
class Reach {
 public:
  // All of the graph's.
  explicit Reach(const Schema& schema) : seeds_(Seeds::OfType(schema, 0)) {}
  explicit Reach(Seeds seeds) : seeds_(std::move(seeds)), is_all_(false) {}

  const Seeds& seeds() const { return seeds_; }

  // These vertices and their neighbours, ascending. It takes a bit for each vertex of the graph.
  absl::StatusOr<Reach> Widen(const std::shared_ptr<const Client>& client) const;
  // For a result of `Widen` that has the vertex.
  int64_t RowOf(Vertex vertex) const;

 private:
  Seeds seeds_;
  bool is_all_ = true;
};

}  // namespace khop
