#include "client/batch_columns.h"

#include <algorithm>

namespace khop {
namespace {

// Makes room in `values` for a column of so many rows.
GatherTarget TargetIn(Buffer<std::byte>& values, const Table& table, std::string_view name,
                      size_t rows) {
  const int column = table.ColumnIndex(name);
  const size_t row_bytes = table.columns[column].row_bytes();
  values.clear();
  return {column, row_bytes, values.extend(rows * row_bytes)};
}

void AddEdgeQueries(const Schema& schema, const Plan& plan, Batch& batch,
                    std::vector<GatherQuery>& queries) {
  for (std::vector<EdgeSet>& hop : batch.hops) {
    for (int relation = 0; relation < hop.size(); ++relation) {
      EdgeSet& edges = hop[relation];
      const int table = schema.StoredRelation(StoredRelationOf(schema, plan, relation)).table;
      GatherQuery& query = queries.emplace_back(table, edges.rows);
      edges.columns.resize(plan.edge_columns.size());
      for (size_t i = 0; i < edges.columns.size(); ++i) {
        if (!schema.tables[table].FindColumn(plan.edge_columns[i])) continue;
        query.targets.push_back(TargetIn(edges.columns[i], schema.tables[table],
                                         plan.edge_columns[i], edges.rows.size()));
      }
    }
  }
}

}  // namespace

absl::Status GatherColumns(Router& router, const Plan& plan, Batch& batch) {
  const Schema& schema = router.schema();
  std::vector<GatherQuery> queries;
  batch.columns.resize(plan.columns.size());
  batch.addresses.resize(plan.columns.size());
  for (size_t i = 0; i < plan.columns.size(); ++i) {
    const ColumnRequest& request = plan.columns[i];
    const VertexSet& reached = batch.types[request.type];
    const std::span<const Vertex> rows(
        reached.vertices.data(), request.seeds_only ? reached.ends.front() : reached.ends.back());
    const int table = schema.types[request.type].table;
    GatherTarget target =
        TargetIn(batch.columns[i], schema.tables[table], request.name, rows.size());
    if (request.in_place) {
      batch.addresses[i].resize(rows.size());
      target.addresses = batch.addresses[i].data();
      for (size_t row = 0; row < rows.size(); ++row) {
        target.addresses[row] = target.values + row * target.row_bytes;
      }
    }
    // Columns of the same rows share a query, so that the rows travel once.
    const auto shared = std::ranges::find_if(queries, [&](const GatherQuery& query) {
      return query.table == table && query.rows.size() == rows.size();
    });
    if (shared == queries.end()) {
      queries.push_back({table, rows, {target}});
    } else {
      shared->targets.push_back(target);
    }
  }
  if (!plan.edge_columns.empty()) AddEdgeQueries(schema, plan, batch, queries);
  return router.Gather(queries);
}

}  // namespace khop
