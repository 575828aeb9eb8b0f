#include "ingest/store.h"

#include <algorithm>

#include "ingest/halves.h"
#include "ingest/stored_tables.h"

namespace khop {
namespace {

absl::Status CheckStorable(const InputGraph& input, Dtype feature_type) {
  int64_t vertices = 0;
  for (const InputVertices& type : input.types) {
    KHOP_RETURN_IF_ERROR(CheckFeaturesFit(type.attributes.features, feature_type, [&](size_t row) {
      return absl::StrCat("the ", type.name, " ", type.IdOf(row));
    }));
    vertices += std::ssize(type.ids);
  }
  for (const InputEdges& edges : input.relations) {
    KHOP_RETURN_IF_ERROR(
        CheckFeaturesFit(edges.attributes->features, feature_type, [&](size_t row) {
          return absl::StrCat("row ", row + 1, " of the relation ", edges.name);
        }));
  }
  if (vertices >= 1 && vertices <= kMaxInputVertices) return absl::OkStatus();
  return Invalid("the input has ", vertices, " vertices; import takes from 1 to ",
                 kMaxInputVertices);
}

int64_t CountIsolated(int type, size_t vertices, std::span<const IncomingEdges> relations) {
  Array<bool> linked(vertices, false);
  for (const IncomingEdges& edges : relations) {
    for (InputRow row = 0; edges.destination_type() == type && row < vertices; ++row) {
      linked[row] |= !edges.Of(row).empty();
    }
    if (edges.source_type() != type || edges.is_symmetric()) continue;
    for (const InputRow source : edges.sources()) linked[source] = true;
  }
  return std::ranges::count(linked, false);
}

}  // namespace

absl::StatusOr<StoreReport> StoreGraph(InputGraph input, const StoreOptions& options) {
  KHOP_RETURN_IF_ERROR(CheckStorable(input, options.feature_type));
  std::vector<IncomingEdges> relations;
  for (InputEdges& edges : input.relations) {
    const size_t destinations = input.types[edges.destination_type].ids.size();
    relations.emplace_back(std::move(edges), destinations, options.observer);
  }
  KHOP_ASSIGN_OR_RETURN(
      const std::vector<TypePlacement> placements,
      PlaceVertices(input.types, relations, options.feature_type, options.observer));

  StoreReport report;
  Blueprint blueprint(static_cast<int>(placements.front().bounds.size()) - 1);
  for (int type = 0; type < placements.size(); ++type) {
    AddVertexType(blueprint, input.types[type], placements[type], options.feature_type);
    report.isolated.push_back(CountIsolated(type, input.types[type].ids.size(), relations));
  }
  for (const IncomingEdges& edges : relations) {
    AddRelation(blueprint, edges, placements, options.feature_type, options.wide_edges);
    report.edges.push_back(edges.census());
  }
  KHOP_ASSIGN_OR_RETURN(GraphWriter writer,
                        GraphWriter::Create(options.out, options.if_exists, blueprint.schema()));
  KHOP_RETURN_IF_ERROR(blueprint.WriteChunks(writer, options.observer));
  KHOP_ASSIGN_OR_RETURN(report.schema, writer.Commit());
  return report;
}

}  // namespace khop
