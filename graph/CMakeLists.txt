find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

khop_library(khop_graph
  SOURCES checksum.cc chunk.cc graph_writer.cc manifest.cc schema.cc shard_report.cc
          stage.cc stored_graph.cc
  PUBLIC khop_base
  PRIVATE khop_proto_manifest ${XXHASH_LIBRARY})
target_include_directories(khop_graph SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
