khop_library(khop_server
  SOURCES answers.cc shard_server.cc shard_service.cc
  PUBLIC khop_sampler khop_tracker
  PRIVATE khop_proto_packing)
