#include "ingest/readers/edge_roles.h"

namespace khop {
namespace {

Words EndNames(const Words& stems, std::string_view type, bool types_differ) {
  Words names;
  for (const std::string& stem : stems) {
    for (const char* const ending : {"", "id", "node", "nodeid", "vertex"})
      names.push_back(stem + ending);
  }
  if (types_differ) names.insert(names.end(), {PlainName(type), PlainName(type) + "id"});
  return names;
}

}  // namespace

EdgeRoles::EdgeRoles(const EdgeSource& edges, std::string_view source_type,
                     std::string_view destination_type)
    : AttributeRoles{
          .features = {"features", "--edge-features", edges.features, {}, true},
          .categorical = {"categories", "--edge-categorical", edges.categorical, {}, true},
          .weight = {"weight", "--weight", edges.weight, {"weight", "edgeweight"}},
          .time = {"time", "--time", edges.time, {"time", "timestamp", "ts", "date", "datetime"}},
          .needs_time = true},
      source{"source", "--src", edges.source,
             EndNames({"src", "source", "from"}, source_type, source_type != destination_type)},
      destination{"destination", "--dst", edges.destination,
                  EndNames({"dst", "dest", "destination", "target", "to"}, destination_type,
                           source_type != destination_type)} {
  source.usual.insert(source.usual.end(), {"node1", "id1", "startid", "sender"});
  destination.usual.insert(destination.usual.end(), {"node2", "id2", "endid", "receiver"});
}

absl::Status EdgeRoles::Find(const TableInfo& info, Roles& roles) {
  KHOP_RETURN_IF_ERROR(roles.Assign(All()));
  const ColumnList free = roles.Free();
  // Unusual names may well be those of two types, whose ids must not be mixed.
  const bool by_position =
      info.types.empty() ? !info.has_header && free.size() == 2 : free.size() >= 2;
  if (source.is_open() && destination.is_open() && by_position) {
    roles.Give(source, {free[0]});
    roles.Give(destination, {free[1]});
  }
  TakeByType(info, roles);
  if (!source.columns.empty() && !destination.columns.empty()) return absl::OkStatus();
  return Invalid(info.name, " has ", roles.ListAll(), "; name an edge's ends with --src and --dst",
                 info.has_header ? ", and for two types of vertex write a schema"
                                 : ", and any others with --weight and --time");
}

}  // namespace khop
