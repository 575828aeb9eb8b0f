#include "tests/fuzz/walk.h"

#include <algorithm>

#include "client/loader.h"
#include "client/user_ids.h"
#include "graph/shard_report.h"
#include "tests/fuzz/target.h"

namespace khop::fuzz {
namespace {

constexpr int64_t kBatchSize = 32;

void CheckBatch(const Schema& schema, const Batch& batch) {
  for (const std::vector<EdgeSet>& hop : batch.hops) {
    for (size_t index = 0; index < hop.size(); ++index) {
      const EdgeSet& edges = hop[index];
      const Relation& relation = schema.relations[index];
      Require(std::ranges::is_sorted(edges.offsets) && edges.offsets.back() == edges.sources.size(),
              "offsets divide the edges");
      Require(Number(edges.first_destination) + edges.destinations() <=
                  batch.types[relation.destination_type].vertices.size(),
              "destinations are in the batch");
      for (const Position source : edges.sources) {
        Require(Number(source) < batch.types[relation.source_type].vertices.size(),
                "sources are in the batch");
      }
    }
  }
}

Plan PlanForEverything(const Schema& schema, Layout layout) {
  Plan plan{.fanouts = {2, kAllNeighbours}, .layout = layout};
  for (int type = 0; type < schema.types.size(); ++type) {
    for (const Column& column : schema.VerticesOf(type).columns) {
      plan.columns.push_back({column.name, type, false, layout == Layout::kSubgraph});
    }
  }
  if (layout == Layout::kBlocks) plan.edge_columns.emplace_back(kSourceColumn);
  return plan;
}

absl::Status Load(const std::shared_ptr<const Client>& client, const Seeds& seeds, Layout layout) {
  KHOP_ASSIGN_OR_RETURN(const auto loader,
                        Loader::Create(client, seeds,
                                       {.plan = PlanForEverything(client->schema(), layout),
                                        .schedule = {.global_batch_size = kBatchSize},
                                        .max_batches = 2,
                                        .threads = 0}));
  while (true) {
    KHOP_ASSIGN_OR_RETURN(const auto batch, loader->Next());
    if (batch == nullptr) return absl::OkStatus();
    CheckBatch(client->schema(), *batch);
  }
}

absl::Status LoadSplit(const std::shared_ptr<const Client>& client, int type, const Split& split) {
  Router router(client);
  KHOP_ASSIGN_OR_RETURN(const Seeds seeds, Seeds::OfSplit(router, type, split.name));
  absl::Status status = Load(client, seeds, Layout::kSubgraph);
  if (seeds.size() > 0) status.Update(seeds.InIdOrder(router).status());
  return status;
}

absl::Status FindOwnIds(Router& router, int type) {
  std::vector<Vertex> vertices(std::min(kBatchSize, router.schema().VerticesOf(type).rows()));
  for (int64_t row = 0; Vertex& vertex : vertices) vertex = Vertex{row++};
  KHOP_ASSIGN_OR_RETURN(const std::vector<std::string> ids, ReadIds(router, type, vertices));
  KHOP_ASSIGN_OR_RETURN(const std::vector<Vertex> found, FindIds(router, type, ids));
  return found == vertices ? absl::OkStatus() : Damaged("an id leads to another vertex");
}

}  // namespace

absl::Status WalkGraph(const Path& path) {
  KHOP_ASSIGN_OR_RETURN(const auto graph, StoredGraph::Open(path));
  KHOP_ASSIGN_OR_RETURN(const auto client, Client::Open({.graph = path}));
  const Schema& schema = client->schema();
  absl::Status status = graph->Verify();
  status.Update(MeasureShards(*graph, std::min(2, schema.chunks())).status());
  Router router(client);
  for (int type = 0; type < schema.types.size(); ++type) {
    status.Update(FindOwnIds(router, type));
    status.Update(Load(client, Seeds::OfType(schema, type), Layout::kBlocks));
    for (const Split& split : schema.types[type].splits) {
      status.Update(LoadSplit(client, type, split));
    }
  }
  return status;
}

}  // namespace khop::fuzz
