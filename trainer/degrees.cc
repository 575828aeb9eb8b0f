#include "trainer/degrees.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "client/user_ids.h"
#include "trainer/sweep.h"

namespace khop {
namespace {

absl::Status RefuseWeight(const std::shared_ptr<const Client>& client, std::array<Vertex, 2> edge,
                          float weight) {
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(const auto ids, ReadIds(router, 0, edge));
  return Refused("the edge from ", ids[0], " to ", ids[1], " weighs ", weight,
                 ", and a GCN needs weights that are finite and not negative; import others, or ",
                 "drop --edge-weights");
}

}  // namespace

absl::StatusOr<std::vector<Degree>> SumEdgeWeights(const std::shared_ptr<const Client>& client,
                                                   Group& group) {
  const Schema& schema = client->schema();
  std::vector<Degree> degrees(schema.VerticesOf(0).rows());
  const auto add = [&](const Batch& batch) {
    const EdgeSet& edges = batch.hops.front().front();
    const Buffer<Vertex>& vertices = batch.types.front().vertices;
    const std::span<const float> weights = ValuesOf<float>(edges.columns.front());
    for (int64_t own = 0; own < edges.destinations(); ++own) {
      double neighbours = 0;
      float loop = 1;
      for (int64_t edge = edges.offsets[own]; edge < edges.offsets[own + 1]; ++edge) {
        const int64_t source = Number(edges.sources[edge]);
        if (source == own) loop = weights[edge];
        if (source != own) neighbours += weights[edge];
        if (weights[edge] < 0 || !std::isfinite(static_cast<float>(neighbours) + loop)) {
          return RefuseWeight(client, {vertices[source], vertices[own]}, weights[edge]);
        }
      }
      degrees[Number(vertices[own])] = {static_cast<float>(neighbours), loop};
    }
    return absl::OkStatus();
  };
  const Plan plan{.fanouts = {kAllNeighbours}, .edge_columns = {std::string(kWeightColumn)}};
  constexpr std::string_view kPhase = "summing the edges' weights";
  KHOP_RETURN_IF_ERROR(group.Agree(
      Sweep(client, Seeds::OfType(schema, 0), SweepOptions(schema, plan, group.ranks()), add),
      kPhase));
  KHOP_RETURN_IF_ERROR(
      group.Sum(std::span(reinterpret_cast<float*>(degrees.data()), 2 * degrees.size()), kPhase));
  if (std::ranges::all_of(degrees, [](Degree degree) { return degree.neighbours == 0; })) {
    return Refused("the weights of all edges between vertices are zero, so no neighbour would ",
                   "count; import others, or drop --edge-weights");
  }
  return degrees;
}

}  // namespace khop
