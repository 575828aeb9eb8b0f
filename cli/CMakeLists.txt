find_package(CLI11 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)

# CLI11 is compiled once, rather than in every file that has flags.
set(cli11_source "${CMAKE_CURRENT_BINARY_DIR}/cli11.cc")
set(cli11_includes "#include <CLI/CLI.hpp>\n")
foreach(part App Argv Config Encoding ExtraValidators Formatter Option Split StringTools TypeTools
             Validators)
  string(APPEND cli11_includes "#include <CLI/impl/${part}_inl.hpp>\n")
endforeach()
file(CONFIGURE OUTPUT "${cli11_source}" CONTENT "${cli11_includes}")
add_library(khop_cli11 STATIC "${cli11_source}")
target_link_libraries(khop_cli11 PUBLIC CLI11::CLI11)
target_compile_definitions(khop_cli11 PUBLIC CLI11_COMPILE)

khop_library(khop_cli
  SOURCES command.cc flags.cc progress_bar.cc signals.cc text.cc train_flags.cc typos.cc
  PUBLIC khop_cli11 khop_client khop_server khop_trainer_setup
  PRIVATE glog::glog indicators::indicators)
set_source_files_properties(command.cc PROPERTIES
  COMPILE_DEFINITIONS KHOP_VERSION="${PROJECT_VERSION}")

# A server starts without loading Arrow or LibTorch, so those commands are executables of their own.
add_executable(khop
  aggregate.cc bench.cc children.cc credentials.cc info.cc khop_main.cc run.cc sample.cc
  sample_text.cc seed_flags.cc serve.cc stats.cc stats_text.cc walk.cc)
target_link_libraries(khop PRIVATE khop_cli khop_warnings glog::glog nlohmann_json::nlohmann_json)

add_custom_target(commands DEPENDS khop)

if(KHOP_BUILD_IMPORT)
  add_executable(khop-import import_display.cc import_main.cc)
  target_link_libraries(khop-import PRIVATE khop_cli khop_ingest khop_warnings)
  add_dependencies(commands khop-import)
endif()

if(KHOP_BUILD_TRAINER)
  add_executable(khop-train predict.cc train.cc train_main.cc training_display.cc)
  target_link_libraries(khop-train PRIVATE khop_cli khop_ingest khop_trainer khop_warnings)
  add_dependencies(commands khop-train)
endif()
