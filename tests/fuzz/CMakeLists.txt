find_package(TBB CONFIG REQUIRED)

# Every build compiles the targets, and the tests replay their seeds.
khop_library(khop_fuzz_targets
  SOURCES bundle.cc graph_target.cc import_target.cc parsers_target.cc requests_target.cc walk.cc
  PUBLIC khop_base
  PRIVATE khop_ingest khop_proto_manifest khop_proto_packing khop_server khop_trainer_setup TBB::tbb)
add_library(khop_fuzz_main OBJECT main.cc)
target_link_libraries(khop_fuzz_main PUBLIC khop_fuzz_targets PRIVATE absl::log_globals khop_warnings)

if(KHOP_SANITIZER STREQUAL "address")
  # The layers whose branches guide the fuzzer.
  foreach(layer base client graph ingest proto_packing sampler server tracker trainer_setup)
    target_compile_options(khop_${layer} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(khop-fuzz)
  target_link_libraries(khop-fuzz PRIVATE khop_fuzz_main)
  # A shared sanitizer must be the first library, and libFuzzer puts libstdc++ there.
  target_link_options(khop-fuzz PRIVATE -fsanitize=fuzzer -static-libsan)
endif()
