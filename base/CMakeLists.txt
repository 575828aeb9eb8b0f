find_package(OpenSSL 3 REQUIRED)

khop_library(khop_base
  SOURCES buffer.cc files.cc mapping_faults.cc network.cc patience.cc resources.cc
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::time
         absl::synchronization absl::random_random absl::flat_hash_map absl::flat_hash_set
         absl::cleanup absl::function_ref absl::int128)

# Apart, so that the layers that know nothing of gRPC cannot reach it.
khop_library(khop_base_rpc
  SOURCES access.cc certificates.cc credentials_folder.cc dual_port.cc gate.cc rpc.cc rpc_access.cc
  PUBLIC khop_base gRPC::grpc++
  PRIVATE absl::no_destructor glog::glog gRPC::grpc++_reflection OpenSSL::Crypto)
