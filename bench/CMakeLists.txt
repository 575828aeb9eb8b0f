find_package(benchmark CONFIG REQUIRED)

add_executable(khop-microbench grpc_echo.cc kernels.cc memory_limits.cc)
target_link_libraries(khop-microbench PRIVATE
  khop_base_rpc khop_ingest khop_proto_services khop_sampler khop_warnings benchmark::benchmark_main)

add_executable(khop-load load_driver.cc)
target_link_libraries(khop-load PRIVATE khop_client khop_warnings)
