khop_library(khop_server
  SOURCES admission.cc answers.cc request_checks.cc shard_server.cc shard_service.cc wire_checks.cc
  PUBLIC khop_sampler khop_tracker
  PRIVATE khop_proto_packing)
