find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# One executable, because each link against gRPC and Arrow takes seconds.
add_executable(khop-tests
  cpp/cache_test.cc cpp/cluster_test.cc cpp/distribution_test.cc cpp/edge_columns_test.cc
  cpp/gather_test.cc cpp/loader_test.cc cpp/locality_test.cc cpp/products_test.cc cpp/relabeller_test.cc
  cpp/result_table_test.cc cpp/sampler_test.cc cpp/stored_graph_test.cc cpp/support.cc
  cpp/tracker_test.cc cpp/admission_test.cc cpp/limits_test.cc cpp/lying_server_test.cc)
target_link_libraries(khop-tests PRIVATE
  khop_client khop_ingest khop_proto_packing khop_server khop_trainer_kernels hwy::hwy
  GTest::gmock GTest::gtest_main)
gtest_discover_tests(khop-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

add_executable(khop-probe cpp/probe.cc)
target_link_libraries(khop-probe PRIVATE khop_cli khop_trainer nlohmann_json::nlohmann_json)
