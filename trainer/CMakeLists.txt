find_package(OpenSSL REQUIRED)
find_package(Torch REQUIRED)

# What a launcher needs to know about training, without LibTorch.
khop_library(khop_trainer_setup
  SOURCES options.cc ranks.cc results.cc
  PUBLIC khop_client
  PRIVATE nlohmann_json::nlohmann_json)

khop_library(khop_trainer
  SOURCES gcn.cc gcn_input.cc group.cc kernels.cc learner.cc operators.cc rendezvous.cc
          roll_call.cc train.cc
  PUBLIC khop_trainer_setup
  PRIVATE torch nlohmann_json::nlohmann_json OpenSSL::Crypto)

# at::parallel_for is inline OpenMP, and silently serial without this.
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(khop_trainer PRIVATE OpenMP::OpenMP_CXX)
set_source_files_properties(gcn_input.cc kernels.cc PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# See gloo_declarations.h.
set(gloo_aliases "${CMAKE_CURRENT_BINARY_DIR}/gloo_aliases")
foreach(header algorithm.h common/error.h context.h rendezvous/store.h transport/device.h)
  file(CONFIGURE OUTPUT "${gloo_aliases}/gloo/${header}"
       CONTENT "#include \"trainer/gloo_declarations.h\"\n")
endforeach()
set_source_files_properties(rendezvous.cc PROPERTIES INCLUDE_DIRECTORIES "${gloo_aliases}")
