khop_library(khop_tracker
  SOURCES file_tracker.cc lease.cc lease_book.cc rpc_tracker.cc tracker.cc tracker_server.cc
  PUBLIC khop_base_rpc khop_proto_services
  PRIVATE glog::glog)
