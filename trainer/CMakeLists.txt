find_package(OpenSSL REQUIRED)
set(KHOP_WITH_CUDA 0)
if(KHOP_BUILD_TRAINER)
  include(torch.cmake)
endif()

# Options, ranks and a run's files, without LibTorch, so that a launcher can use them too.
khop_library(khop_trainer_setup
  SOURCES options.cc ranks.cc slurm.cc task.cc
          run/checkpoint.cc run/feature_match.cc run/folder.cc run/log.cc run/results.cc
          run/saved_run.cc
  PUBLIC khop_client
  PRIVATE absl::crc32c khop_proto_run nlohmann_json::nlohmann_json OpenSSL::Crypto)
set_source_files_properties(options.cc ddp/nccl.cc ddp/rendezvous.cc PROPERTIES
  COMPILE_FLAGS -DKHOP_WITH_CUDA=${KHOP_WITH_CUDA})

if(NOT KHOP_BUILD_TRAINER)
  return()
endif()

khop_library(khop_trainer_kernels
  SOURCES operators/attention.cc operators/kernels.cc operators/products.cc
  PUBLIC khop_graph
  PRIVATE hwy::hwy)
target_compile_options(khop_trainer_kernels PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math)

khop_library(khop_trainer
  SOURCES blocks.cc degrees.cc engine.cc evaluator.cc feature_table.cc features.cc feeder.cc
          labels.cc learner.cc scaling.cc scorer.cc split_loader.cc sweep.cc train.cc
          ddp/group.cc ddp/nccl.cc ddp/pulse.cc ddp/rendezvous.cc ddp/roll_call.cc
          models/gat.cc models/gcn.cc models/model.cc models/norms.cc models/parameters.cc
          models/sage.cc
          operators/convolve.cc operators/fused.cc operators/portable.cc
          predict/predict.cc predict/reach.cc predict/spill.cc
          run/keeper.cc
  PUBLIC khop_trainer_kernels khop_trainer_setup khop_torch
  PRIVATE nlohmann_json::nlohmann_json)

set_source_files_properties(features.cc models/gcn.cc PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")

# See gloo_declarations.h.
set(gloo_aliases "${CMAKE_CURRENT_BINARY_DIR}/gloo_aliases")
foreach(header algorithm.h common/error.h context.h rendezvous/store.h transport/device.h)
  file(CONFIGURE OUTPUT "${gloo_aliases}/gloo/${header}"
       CONTENT "#include \"trainer/ddp/gloo_declarations.h\"\n")
endforeach()
set_source_files_properties(ddp/rendezvous.cc PROPERTIES INCLUDE_DIRECTORIES "${gloo_aliases}")
