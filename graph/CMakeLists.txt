khop_library(khop_graph
  SOURCES checksum.cc chunk.cc graph_writer.cc manifest.cc schema.cc shard_report.cc
          stage.cc stored_graph.cc
  PUBLIC khop_base
  PRIVATE khop_proto_manifest khop::xxhash)
