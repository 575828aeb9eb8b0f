#include "ingest/store.h"

#include <algorithm>
#include <set>

#include "ingest/edge_tables.h"
#include "ingest/halves.h"
#include "ingest/reverses.h"
#include "ingest/vertex_tables.h"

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

void DescribeTimes(std::span<const InputVertices> types, std::span<const IncomingEdges> relations,
                   Schema& schema) {
  std::set<int64_t> units;
  for (const InputVertices& type : types) {
    if (!type.attributes.times.empty()) units.insert(type.attributes.time_unit);
  }
  for (const IncomingEdges& edges : relations) {
    if (!edges.attributes().times.empty()) units.insert(edges.attributes().time_unit);
  }
  if (units.size() != 1) return;
  schema.time_unit = *units.begin();
  const auto is_fractional = [&](int64_t time) {
    return time != kNoTime && time % schema.time_unit != 0;
  };
  for (const InputVertices& type : types) {
    schema.has_fractional_times |= std::ranges::any_of(type.attributes.times, is_fractional);
  }
  for (const IncomingEdges& edges : relations) {
    schema.has_fractional_times |= edges.AnyKept(edges.attributes().times, is_fractional);
  }
}

}  // namespace

absl::StatusOr<StoreReport> StoreGraph(InputGraph input, const StoreOptions& options) {
  KHOP_RETURN_IF_ERROR(CheckStorable(input, options.feature_type));
  KHOP_ASSIGN_OR_RETURN(RelationPlan plan, PlanRelations(std::move(input.relations)));
  std::vector<IncomingEdges> relations;
  for (RelationPlan::Entry& entry : plan.entries) {
    const size_t destinations = input.types[entry.edges.destination_type].ids.size();
    relations.emplace_back(std::move(entry.edges), destinations, options.observer);
  }
  // Hidden relations have no say in the vertices' places, so they change no batch.
  const std::span visible = std::span(relations).first(plan.visible);
  KHOP_ASSIGN_OR_RETURN(
      const std::vector<TypePlacement> placements,
      PlaceVertices(input.types, visible, options.feature_type, options.observer));

  StoreReport report;
  Blueprint blueprint(static_cast<int>(placements.front().bounds.size()) - 1);
  for (int type = 0; type < placements.size(); ++type) {
    AddVertexType(blueprint, input.types[type], placements[type], options.feature_type);
    report.isolated.push_back(CountIsolated(type, input.types[type].ids.size(), visible));
  }
  Schema& schema = blueprint.schema();
  for (size_t index = 0; index < relations.size(); ++index) {
    const IncomingEdges& edges = relations[index];
    const RelationParts parts{.edges = edges,
                              .listed = relations[plan.entries[index].listed],
                              .source_times = input.types[edges.source_type()].attributes.times,
                              .from = placements[edges.source_type()],
                              .to = placements[edges.destination_type()]};
    Relation relation = AddEdgeTable(blueprint, parts, options.feature_type, options.wide_edges);
    relation.reverse = plan.entries[index].reverse;
    (index < plan.visible ? schema.relations : schema.outgoing).push_back(std::move(relation));
  }
  for (const IncomingEdges& edges : visible) report.edges.push_back(edges.census());
  DescribeTimes(input.types, visible, schema);
  KHOP_ASSIGN_OR_RETURN(GraphWriter writer,
                        GraphWriter::Create(options.out, options.if_exists, schema));
  KHOP_RETURN_IF_ERROR(blueprint.WriteChunks(writer, options.observer));
  KHOP_ASSIGN_OR_RETURN(report.schema, writer.Commit());
  return report;
}

}  // namespace khop
