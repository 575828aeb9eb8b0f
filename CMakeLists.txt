cmake_minimum_required(VERSION 4.4)

if(SKBUILD)
  include(cmake/require_environment.cmake)
endif()
if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
endif()
project(khop VERSION 0.5.0 LANGUAGES C CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "khop needs GCC 16, and this is ${CMAKE_CXX_COMPILER_VERSION}; see docs/install.md")
endif()

include(CMakeDependentOption)
option(KHOP_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(KHOP_BUILD_PYTHON "Build the Python package" ON)
option(KHOP_BUILD_IMPORT "Build `khop import` and `khop generate`, which need Arrow" ON)
cmake_dependent_option(KHOP_BUILD_TRAINER
  "Build `khop train` and `khop predict`, which also need LibTorch" ON KHOP_BUILD_IMPORT OFF)
cmake_dependent_option(KHOP_BUILD_TESTS
  "Build the tests and the microbenchmarks" ON KHOP_BUILD_TRAINER OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# What is installed keeps finding the libraries that it was linked with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Fused multiply-adds round differently, so they would make results depend on the CPU.
add_compile_options(-ffp-contract=off)
add_link_options(LINKER:--as-needed)

# The installed client needs these too.
set(client_packages absl Protobuf gRPC glog hwy nlohmann_json)
foreach(package ${client_packages})
  find_package(${package} CONFIG REQUIRED)
endforeach()
include(cmake/xxhash.cmake)

add_library(khop_warnings INTERFACE)
target_compile_options(khop_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-sign-compare
  $<$<BOOL:${KHOP_WARNINGS_AS_ERRORS}>:-Werror>)

# One library per layer: a call into a layer that is not listed here fails to link.
function(khop_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_link_libraries(${name}
    PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE} $<BUILD_INTERFACE:khop_warnings>)
endfunction()

set(layers base proto graph sampler ingest tracker server client trainer cli)
if(NOT KHOP_BUILD_IMPORT)
  list(REMOVE_ITEM layers ingest)
endif()
foreach(layer ${layers})
  add_subdirectory(${layer})
endforeach()

include(cmake/install.cmake)

if(KHOP_BUILD_PYTHON)
  add_subdirectory(client/python)
endif()

if(KHOP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
