#include "trainer/blocks.h"

#include <limits>

#include "trainer/tensors.h"

namespace khop {

BlockMaker::BlockMaker(const Schema& schema, const ModelKind& kind, const Engine& engine)
    : kind_(kind),
      engine_(&engine),
      degree_column_(schema.VerticesOf(0).GetColumn(schema.relations.front().DegreeColumn())) {}

absl::StatusOr<BlockMaker> BlockMaker::Create(const std::shared_ptr<const Client>& client,
                                              const ModelOptions& options, const Engine& engine,
                                              Group& group) {
  BlockMaker maker(client->schema(), KindOf(options.architecture), engine);
  if (options.edge_weights) {
    KHOP_ASSIGN_OR_RETURN(maker.weighted_degrees_, SumEdgeWeights(client, group));
  }
  return maker;
}

Plan BlockMaker::Extend(Plan plan) const {
  if (counts_degrees()) plan.columns.push_back({.name = degree_column_.name});
  if (!weighted_degrees_.empty()) plan.edge_columns = {std::string(kWeightColumn)};
  return plan;
}

absl::Status BlockMaker::Weigh(const Batch& batch, Storage& storage) const {
  const Buffer<Vertex>& vertices = batch.types.front().vertices;
  if (vertices.size() > std::numeric_limits<int32_t>::max()) {
    return Refused("a batch has 2^31 vertices or more; lower the batch size or the fanout");
  }
  storage.degrees.resize(kind_.reads_degrees ? vertices.size() : 0);
  if (!weighted_degrees_.empty()) {
    std::ranges::transform(vertices, storage.degrees.begin(),
                           [&](Vertex vertex) { return weighted_degrees_[Number(vertex)]; });
  } else if (counts_degrees()) {
    CountDegrees(degree_column_.type, batch.columns.back(), storage.degrees);
  }
  const size_t layers = batch.hops.size();
  storage.matrices.resize(layers);
  for (size_t layer = 0; layer < layers; ++layer) {
    Hop hop{.edges = batch.hops[layers - 1 - layer].front(), .degrees = storage.degrees};
    if (!hop.edges.columns.empty()) hop.edge_weights = ValuesOf<float>(hop.edges.columns.front());
    kind_.weigh(hop, storage.matrices[layer]);
  }
  return absl::OkStatus();
}

std::vector<Block> BlockMaker::Upload(const Batch& batch, const Storage& storage) const {
  const VertexSet& reached = batch.types.front();
  const auto upload = [&](const auto* values, int64_t size) {
    return engine_->Upload(ViewAsTensor(values, size));
  };
  std::vector<Block> blocks;
  size_t hop = batch.hops.size();
  for (const SparseMatrix& matrix : storage.matrices) {
    const SparseView sparse = matrix.view();
    const int64_t entries = sparse.offsets[sparse.rows];
    blocks.push_back(
        {upload(sparse.offsets, sparse.rows + 1), upload(sparse.columns, entries),
         upload(sparse.weights, entries),
         upload(reinterpret_cast<const int64_t*>(reached.vertices.data()), reached.ends[--hop])});
  }
  return blocks;
}

}  // namespace khop
