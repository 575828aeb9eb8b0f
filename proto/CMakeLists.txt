set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")

function(khop_proto_library name)
  cmake_parse_arguments(ARG "GRPC" "" "PROTOS;PUBLIC" ${ARGN})
  set(sources)
  foreach(proto ${ARG_PROTOS})
    set(stem "${generated}/proto/${proto}")
    set(outputs "${stem}.pb.cc" "${stem}.pb.h")
    set(plugin)
    if(ARG_GRPC)
      list(APPEND outputs "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h")
      set(plugin "--grpc_out=${generated}"
                 "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${proto}.proto VERBATIM
      COMMAND protobuf::protoc -I "${PROJECT_SOURCE_DIR}" "--cpp_out=${generated}" ${plugin}
              "${CMAKE_CURRENT_SOURCE_DIR}/${proto}.proto")
    list(APPEND sources ${outputs})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC "$<BUILD_INTERFACE:${generated}>")
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${ARG_PUBLIC})
endfunction()

khop_proto_library(khop_proto_manifest PROTOS manifest)
khop_proto_library(khop_proto_run PROTOS checkpoint events)
khop_proto_library(khop_proto_services GRPC PROTOS health tracker shard PUBLIC gRPC::grpc++)

khop_library(khop_proto_packing SOURCES packing.cc PUBLIC khop_base khop_proto_services)
