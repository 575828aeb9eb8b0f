find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# One executable, because each link against gRPC and Arrow takes seconds.
add_executable(khop-tests
  cpp/cache_test.cc cpp/cluster_test.cc cpp/distribution_test.cc cpp/edge_columns_test.cc
  cpp/gather_test.cc cpp/loader_test.cc cpp/locality_test.cc cpp/products_test.cc cpp/relabeller_test.cc
  cpp/result_table_test.cc cpp/sampler_test.cc cpp/stored_graph_test.cc cpp/support.cc
  cpp/tracker_test.cc cpp/admission_test.cc cpp/limits_test.cc cpp/lying_server_test.cc
  cpp/aggregate_test.cc cpp/walks_test.cc)
target_link_libraries(khop-tests PRIVATE
  khop_client khop_ingest khop_proto_packing khop_server khop_trainer_kernels hwy::hwy
  GTest::gmock GTest::gtest_main)
gtest_discover_tests(khop-tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

target_sources(khop-tests PRIVATE
  cpp/hops_test.cc cpp/links_test.cc cpp/rich_graph.cc cpp/strategies_test.cc)

add_executable(khop-probe cpp/probe.cc)
target_link_libraries(khop-probe PRIVATE khop_cli khop_trainer nlohmann_json::nlohmann_json)

add_subdirectory(fuzz)
target_sources(khop-tests PRIVATE cpp/fuzz_test.cc cpp/threads_test.cc)
target_link_libraries(khop-tests PRIVATE khop_fuzz_targets)

if(KHOP_SANITIZER STREQUAL "thread")
  add_executable(khop-thread-tests
    cpp/admission_test.cc cpp/threads_test.cc sanitizers/absl_mutex.cc)
  target_link_libraries(khop-thread-tests PRIVATE
    khop_client khop_proto_packing khop_server GTest::gmock GTest::gtest_main)
  set(mutex _ZN4absl12lts_${absl_VERSION}5Mutex)
  set_source_files_properties(sanitizers/absl_mutex.cc PROPERTIES COMPILE_DEFINITIONS
    "KHOP_MUTEX_LOCK=\"${mutex}4lockEv\";KHOP_MUTEX_UNLOCK=\"${mutex}6unlockEv\"")
  target_link_options(khop-thread-tests PRIVATE LINKER:--wrap=${mutex}4lockEv,--wrap=${mutex}6unlockEv)
endif()
