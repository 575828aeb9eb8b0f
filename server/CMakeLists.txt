find_package(prometheus-cpp CONFIG REQUIRED)

khop_library(khop_server
  SOURCES admission.cc answers.cc metrics.cc request_checks.cc tasks.cc shard_server.cc
          shard_service.cc wire_checks.cc work_counters.cc
  PUBLIC khop_sampler khop_tracker
  PRIVATE khop_proto_packing glog::glog prometheus-cpp::pull)
set_source_files_properties(shard_service.cc PROPERTIES
  COMPILE_DEFINITIONS KHOP_VERSION="${PROJECT_VERSION}")
