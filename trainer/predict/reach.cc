#include "trainer/predict/reach.h"

#include <algorithm>

#include "trainer/sweep.h"

namespace khop {

absl::StatusOr<Reach> Reach::Widen(const std::shared_ptr<const Client>& client) const {
  const Schema& schema = client->schema();
  if (is_all_) return *this;
  std::vector<bool> is_reached(schema.VerticesOf(0).rows());
  KHOP_RETURN_IF_ERROR(Sweep(client, seeds_,
                             SweepOptions(schema, {.fanouts = {kAllNeighbours}}, {}),
                             [&](const Batch& batch) {
                               for (const Vertex vertex : batch.types.front().vertices) {
                                 is_reached[Number(vertex)] = true;
                               }
                               return absl::OkStatus();
                             }));
  // Beyond half, finding a row would cost more than the other rows do.
  if (2 * std::count(is_reached.begin(), is_reached.end(), true) > is_reached.size()) {
    return Reach(schema);
  }
  std::vector<Vertex> vertices;
  for (int64_t vertex = 0; vertex < is_reached.size(); ++vertex) {
    if (is_reached[vertex]) vertices.push_back(Vertex{vertex});
  }
  return Reach(Seeds::OfVertices(0, std::move(vertices)));
}

int64_t Reach::RowOf(Vertex vertex) const {
  if (is_all_) return Number(vertex);
  return std::ranges::lower_bound(seeds_.listed(), vertex) - seeds_.listed().begin();
}

}  // namespace khop
