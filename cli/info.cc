#include "cli/flags.h"
#include "cli/json.h"
#include "cli/text.h"
#include "graph/stored_graph.h"

namespace khop {
namespace {

struct InfoFlags {
  Path graph;
  bool verify = false;
  bool json = false;
};

Json ToJson(const Schema& schema) {
  Json json = {{"fingerprint", schema.fingerprint}, {"nodes", Json::object()},
               {"edges", Json::object()},           {"splits", Json::object()},
               {"features", Json::object()},        {"classes", Json::object()},
               {"chunks", schema.chunks()}};
  for (const VertexType& type : schema.types) {
    const Table& table = schema.tables[type.table];
    json["nodes"][type.name] = table.rows();
    json["features"][type.name] =
        table.FindColumn(kFeaturesColumn) ? table.GetColumn(kFeaturesColumn).width : 0;
    json["classes"][type.name] = type.classes;
  }
  for (const Relation& relation : schema.relations) {
    json["edges"][relation.name] = schema.tables[relation.table].rows();
  }
  for (const std::string_view split : {kTrainSplit, kValidationSplit, kTestSplit}) {
    json["splits"][split] = schema.SplitSize(split, schema.all_chunks());
  }
  return json;
}

absl::Status Info(const InfoFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto graph, StoredGraph::Open(flags.graph));
  if (flags.verify) {
    KHOP_RETURN_IF_ERROR(graph->Verify());
    Tell("every checksum is right");
  }
  if (flags.json) {
    PrintJson(ToJson(graph->schema()));
  } else {
    Print(FormatSchema(graph->schema()));
  }
  return absl::OkStatus();
}

}  // namespace

Action DefineInfo(CLI::App& command) {
  const auto flags = std::make_shared<InfoFlags>();
  command.add_option("GRAPH", flags->graph, "A stored graph")->required();
  command.add_flag("--verify", flags->verify, "Read all of it and check every checksum");
  AddJsonFlag(command, flags->json);
  return [flags] { return Info(*flags); };
}

}  // namespace khop
