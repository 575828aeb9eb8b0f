#include "ingest/reverses.h"

#include <set>

namespace khop {
namespace {

void AddReverse(RelationPlan& plan, int listed, std::string name) {
  const InputEdges& edges = plan.entries[listed].edges;
  InputEdges back{.name = std::move(name),
                  .source_type = edges.destination_type,
                  .destination_type = edges.source_type,
                  .attributes = edges.attributes,
                  .with_ids = edges.with_ids,
                  .with_neighbour_degrees = edges.with_neighbour_degrees};
  back.sources.append(edges.destinations);
  back.destinations.append(edges.sources);
  plan.entries[listed].reverse = plan.entries.size();
  plan.entries.push_back({.edges = std::move(back), .reverse = listed, .listed = listed});
}

}  // namespace

absl::StatusOr<RelationPlan> PlanRelations(std::vector<InputEdges> relations) {
  RelationPlan plan;
  for (InputEdges& edges : relations) {
    const int index = static_cast<int>(plan.entries.size());
    RelationPlan::Entry& entry = plan.entries.emplace_back(std::move(edges), std::nullopt, index);
    if (entry.edges.undirected) {
      entry.reverse = index;
    } else if (entry.edges.with_reverse) {
      AddReverse(plan, index, entry.edges.name + "_reverse");
    }
  }
  plan.visible = plan.entries.size();
  std::set<std::string> names;
  for (const RelationPlan::Entry& entry : plan.entries) {
    if (names.insert(entry.edges.name).second) continue;
    return Invalid("two relations would be named ", entry.edges.name, "; rename one");
  }
  for (int index = 0; index < plan.visible; ++index) {
    const RelationPlan::Entry& entry = plan.entries[index];
    if (entry.reverse || !entry.edges.with_outgoing) continue;
    std::string name = entry.edges.name + "_outgoing";
    while (!names.insert(name).second) name += '_';
    AddReverse(plan, index, std::move(name));
  }
  return plan;
}

}  // namespace khop
