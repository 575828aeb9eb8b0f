#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "client/batch.h"
#include "graph/schema.h"

namespace khop {

// What arrives at a vertex in the whole graph, as counts or as weights.
struct Degree {
  float neighbours = 0;
  // Of its one self-loop.
  float loop = 0;
};

// From a relation's degree column, as stored.
inline void CountDegrees(Dtype type, std::span<const std::byte> stored, Buffer<Degree>& degrees) {
  const auto counted = [](auto count) { return Degree{static_cast<float>(count), 1}; };
  degrees.resize(stored.size() / SizeOf(type));
  if (type == Dtype::kUint32) {
    std::ranges::transform(ValuesOf<uint32_t>(stored), degrees.begin(), counted);
  } else {
    std::ranges::transform(ValuesOf<int64_t>(stored), degrees.begin(), counted);
  }
}

// One hop of a batch. The spans are empty unless the kind of model reads them.
struct Hop {
  const EdgeSet& edges;
  std::span<const float> edge_weights;
  // By position.
  std::span<const Degree> degrees;
};

// With d(v) for v's stored in-degree counting exactly one self-loop, an edge u>v is scaled by
// 1 / sqrt(d(u) d(v)). The self-loop is always there, and the sampled neighbours are scaled up to
// stand for all of them. For each destination in turn, it calls `rows.Add(source, weight)` for the
// loop and for each other edge, and then `rows.EndRow()`.
template <typename Rows>
void WeighForGcn(const Hop& hop, Rows& rows) {
  const EdgeSet& edges = hop.edges;
  const auto inverse_root = [&](int64_t position) {
    const float degree = hop.degrees[position].neighbours + hop.degrees[position].loop;
    return degree == 0 ? 0 : 1 / std::sqrt(degree);
  };
  const auto weight_of = [&](int64_t edge) {
    return hop.edge_weights.empty() ? 1 : hop.edge_weights[edge];
  };
  for (int64_t row = 0; row < edges.destinations(); ++row) {
    const int64_t destination = Number(edges.first_destination) + row;
    const auto for_each_neighbour = [&](const auto& visit) {
      for (int64_t edge = edges.offsets[row]; edge < edges.offsets[row + 1]; ++edge) {
        const int64_t source = Number(edges.sources[edge]);
        if (source != destination) visit(source, weight_of(edge));
      }
    };
    double held = 0;
    for_each_neighbour([&](int64_t /*source*/, float weight) { held += weight; });
    const Degree degree = hop.degrees[destination];
    const float own = inverse_root(destination);
    const float others = held == 0 ? 0 : own * (degree.neighbours / static_cast<float>(held));
    rows.Add(destination, degree.loop * own * own);
    for_each_neighbour([&](int64_t source, float weight) {
      rows.Add(source, weight * others * inverse_root(source));
    });
    rows.EndRow();
  }
}

}  // namespace khop
