#include "client/batch_builder.h"

#include <algorithm>

#include "client/portions.h"

namespace khop {
namespace {

// The deepest models that sample have about a hundred layers.
constexpr size_t kMaxHops = 1024;

// Makes room in `values` for a column of so many rows.
GatherTarget TargetIn(Buffer<std::byte>& values, const Table& table, std::string_view name,
                      size_t rows) {
  const int column = table.ColumnIndex(name);
  const size_t row_bytes = table.columns[column].row_bytes();
  values.clear();
  return {column, row_bytes, values.extend(rows * row_bytes)};
}

}  // namespace

absl::Status CheckPlan(const Schema& schema, const Plan& plan) {
  if (plan.fanouts.size() > kMaxHops) {
    return Invalid("the fanout has ", plan.fanouts.size(), " hops, and the limit is ", kMaxHops);
  }
  for (const int64_t fanout : plan.fanouts) {
    if (fanout < kAllNeighbours) return Invalid("the fanout ", fanout, " is not a count");
    for (int relation = 0; relation < schema.relations.size(); ++relation) {
      KHOP_RETURN_IF_ERROR(WithinFanoutLimit(schema, {relation, fanout}).status());
    }
  }
  for (const ColumnRequest& column : plan.columns) {
    if (column.type < 0 || column.type >= schema.types.size() ||
        !schema.VerticesOf(column.type).FindColumn(column.name)) {
      return absl::NotFoundError(absl::StrCat("the graph's vertices have no '", column.name, "'"));
    }
  }
  for (const std::string& column : plan.edge_columns) {
    for (const Relation& relation : schema.relations) {
      if (schema.tables[relation.table].FindColumn(column)) continue;
      return absl::NotFoundError(
          absl::StrCat("the edges of the relation '", relation.name, "' have no '", column, "'"));
    }
  }
  return absl::OkStatus();
}

absl::Status BatchBuilder::Grow(Batch& batch) {
  for (VertexSet& type : batch.types) type.ends.assign(1, std::ssize(type.vertices));
  batch.hops.resize(plan_.fanouts.size());
  for (int hop = 0; hop < batch.hops.size(); ++hop) {
    KHOP_RETURN_IF_ERROR(SampleHop(hop, batch));
    for (int type = 0; type < batch.types.size(); ++type) {
      KHOP_RETURN_IF_ERROR(RelabelHop(hop, type, batch));
    }
  }
  return GatherColumns(batch);
}

absl::Status BatchBuilder::SampleHop(int hop, Batch& batch) {
  const std::vector<Relation>& relations = router_.schema().relations;
  samples_.resize(relations.size());
  batch.hops[hop].resize(relations.size());
  for (int relation = 0; relation < relations.size(); ++relation) {
    const VertexSet& reached = batch.types[relations[relation].destination_type];
    const int64_t first = plan_.layout == Layout::kSubgraph && hop > 0 ? reached.ends[hop - 1] : 0;
    EdgeSet& edges = batch.hops[hop][relation];
    edges.first_destination = static_cast<Position>(first);
    SampleQuery& query = samples_[relation];
    query.spec = {relation, plan_.fanouts[hop], SampleKey(batch.id, hop, relation),
                  !plan_.edge_columns.empty()};
    query.vertices = std::span(reached.vertices).subspan(first);
    query.offsets = &edges.offsets;
    query.edge_rows = &edges.rows;
  }
  return router_.Sample(samples_);
}

absl::Status BatchBuilder::RelabelHop(int hop, int type, Batch& batch) {
  const Schema& schema = router_.schema();
  pieces_.clear();
  for (size_t relation = 0; relation < samples_.size(); ++relation) {
    if (schema.relations[relation].source_type != type) continue;
    EdgeSet& edges = batch.hops[hop][relation];
    edges.sources.clear();
    Position* positions = edges.sources.extend(edges.offsets.back());
    for (const std::span<const Vertex> piece : samples_[relation].pieces) {
      pieces_.push_back({piece, positions});
      positions += piece.size();
    }
  }
  VertexSet& reached = batch.types[type];
  KHOP_RETURN_IF_ERROR(
      relabeller_.Relabel(schema.VerticesOf(type).rows(), pieces_, reached.vertices));
  reached.ends.push_back(std::ssize(reached.vertices));
  return absl::OkStatus();
}

absl::Status BatchBuilder::GatherColumns(Batch& batch) {
  const Schema& schema = router_.schema();
  std::vector<GatherQuery> queries;
  batch.columns.resize(plan_.columns.size());
  batch.addresses.resize(plan_.columns.size());
  for (size_t i = 0; i < plan_.columns.size(); ++i) {
    const ColumnRequest& request = plan_.columns[i];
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
  if (!plan_.edge_columns.empty()) AddEdgeQueries(batch, queries);
  return router_.Gather(queries);
}

void BatchBuilder::AddEdgeQueries(Batch& batch, std::vector<GatherQuery>& queries) const {
  const Schema& schema = router_.schema();
  for (std::vector<EdgeSet>& hop : batch.hops) {
    for (size_t relation = 0; relation < hop.size(); ++relation) {
      EdgeSet& edges = hop[relation];
      GatherQuery& query = queries.emplace_back(schema.relations[relation].table, edges.rows);
      edges.columns.resize(plan_.edge_columns.size());
      for (size_t i = 0; i < edges.columns.size(); ++i) {
        query.targets.push_back(TargetIn(edges.columns[i], schema.tables[query.table],
                                         plan_.edge_columns[i], edges.rows.size()));
      }
    }
  }
}

}  // namespace khop
