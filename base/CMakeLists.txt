khop_library(khop_base
  SOURCES buffer.cc files.cc network.cc patience.cc resources.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::time
         absl::synchronization absl::random_random absl::flat_hash_map absl::flat_hash_set
         absl::cleanup absl::function_ref absl::int128)

# Apart, so that the layers that know nothing of gRPC cannot reach it.
khop_library(khop_base_rpc SOURCES rpc.cc PUBLIC khop_base gRPC::grpc++)
target_sources(khop_base PRIVATE mapping_faults.cc)
