#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "cli/flags.h"
#include "cli/json.h"
#include "cli/text.h"
#include "graph/shard_report.h"

namespace khop {
namespace {

struct InfoFlags {
  Path graph;
  int servers = 0;
  bool verify = false;
  bool json = false;
};

using Names = std::vector<std::string_view>;

Names DirectionsOf(const Relation& relation) {
  return relation.reverse ? Names{"in", "out"} : Names{"in"};
}

// Besides uniformly.
Names WaysToSample(const Schema& schema, const Relation& relation) {
  const Table& edges = schema.tables[relation.table];
  const bool has_timed_sources =
      schema.VerticesOf(relation.source_type).FindColumn(kTimeColumn).has_value();
  Names ways;
  if (edges.FindColumn(kWeightSumColumn)) ways.emplace_back("weight");
  if (edges.FindColumn(kDegreeSumColumn)) ways.emplace_back("in_degree");
  if (edges.FindColumn(has_timed_sources ? kVisibleFromColumn : kTimeColumn)) {
    ways.emplace_back("time");
  }
  return ways;
}

Names WaysToSample(const Schema& schema, const VertexType& type) {
  return schema.tables[type.table].FindColumn(kWeightAliasColumn) ? Names{"weight"} : Names{};
}

bool HasIds(const Schema& schema, const Relation& relation) {
  return schema.tables[relation.table].FindColumn(kIdColumn).has_value();
}

// Of a vertex type or a relation.
TextRows DescribeSampling(const Schema& schema, const auto& part) {
  TextRows rows;
  if (const Names ways = WaysToSample(schema, part); !ways.empty()) {
    rows.push_back({"  sample by", absl::StrJoin(ways, ", ")});
  }
  if (part.has_unfit_weights) rows.push_back({"  weights", "unfit to draw by"});
  return rows;
}

std::string Format(const Schema& schema) {
  SchemaDetails details;
  for (const VertexType& type : schema.types)
    details.types.push_back(DescribeSampling(schema, type));
  for (const Relation& relation : schema.relations) {
    TextRows& rows = details.relations.emplace_back(DescribeSampling(schema, relation));
    rows.push_back({"  direction", absl::StrJoin(DirectionsOf(relation), ", ")});
    if (HasIds(schema, relation)) rows.push_back({"  ids", "input rows"});
  }
  if (schema.time_unit == 0) return FormatSchema(schema, details);
  return absl::StrCat(FormatSchema(schema, details), "times count in units of ",
                      absl::FormatDuration(absl::Nanoseconds(schema.time_unit)), "\n");
}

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
    json["sampling"]["nodes"][type.name] = {{"by", WaysToSample(schema, type)}};
    Json& names = json["feature_names"][type.name] = Json::array();
    for (const FeatureName& name : type.feature_names) names.push_back(name.ToString());
  }
  for (const Relation& relation : schema.relations) {
    json["edges"][relation.name] = schema.tables[relation.table].rows();
    json["sampling"]["edges"][relation.name] = {{"by", WaysToSample(schema, relation)},
                                                {"directions", DirectionsOf(relation)},
                                                {"ids", HasIds(schema, relation)}};
  }
  if (schema.time_unit != 0) json["time_unit_ns"] = schema.time_unit;
  for (const std::string_view split : {kTrainSplit, kValidationSplit, kTestSplit}) {
    json["splits"][split] = schema.SplitSize(split, schema.all_chunks());
  }
  return json;
}

void AddShards(std::span<const ShardSize> shards, Json& json) {
  for (const ShardSize& shard : shards) {
    json["shards"].push_back({{"nodes", shard.vertices},
                              {"training_nodes", shard.training_vertices},
                              {"edges", shard.edges},
                              {"cut_edges", shard.cut_edges},
                              {"bytes", shard.bytes}});
  }
  json["edge_cut"] = ShareCut(shards);
}

std::string FormatShards(std::span<const ShardSize> shards) {
  const auto percent = [](double share) { return absl::StrFormat("%.1f%%", 100 * share); };
  TextRows rows = {{"shard", "vertices", "training", "edges", "cut", "bytes"}};
  for (const ShardSize& shard : shards) {
    rows.push_back({absl::StrCat(rows.size() - 1, "/", shards.size()), Grouped(shard.vertices),
                    Grouped(shard.training_vertices), Grouped(shard.edges),
                    percent(ShareCut({&shard, 1})), Grouped(shard.bytes)});
  }
  return absl::StrCat("\n", FormatTable(rows, 1), percent(ShareCut(shards)),
                      " of the edges are cut\n");
}

absl::Status Info(const InfoFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const auto graph, StoredGraph::Open(flags.graph));
  if (flags.verify) {
    KHOP_RETURN_IF_ERROR(graph->Verify());
    Tell("every checksum is right");
  }
  KHOP_ASSIGN_OR_RETURN(const auto shards, MeasureShards(*graph, flags.servers));
  if (flags.json) {
    Json json = ToJson(graph->schema());
    if (!shards.empty()) AddShards(shards, json);
    PrintJson(json);
  } else {
    Print(Format(graph->schema()) + (shards.empty() ? "" : FormatShards(shards)));
  }
  return absl::OkStatus();
}

}  // namespace

Action DefineInfo(CLI::App& command) {
  const auto flags = std::make_shared<InfoFlags>();
  command.add_option("GRAPH", flags->graph, "A stored graph")->required();
  command.add_option("--servers", flags->servers, "Also show the shards of this many servers")
      ->transform(Between(1, 1 << 20))
      ->default_str("");
  command.add_flag("--verify", flags->verify, "Read all of it and check every checksum");
  AddJsonFlag(command, flags->json);
  return [flags] { return Info(*flags); };
}

}  // namespace khop
