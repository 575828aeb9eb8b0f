find_package(benchmark CONFIG REQUIRED)

add_executable(khop-microbench grpc_echo.cc kernels.cc memory_limits.cc)
target_link_libraries(khop-microbench PRIVATE
  khop_base_rpc khop_ingest khop_proto_services khop_sampler khop_warnings benchmark::benchmark_main)
