# Defines khop_torch. PyTorch's own CMake package is not used, because with CUDA it demands nvcc and
# the whole toolkit, and khop compiles no GPU code.
set(KHOP_TORCH "" CACHE PATH "The folder of a pip-installed torch, in place of the environment's")

if(KHOP_TORCH)
  set(torch_root "${KHOP_TORCH}")
else()
  find_library(torch_cpu torch_cpu NO_CACHE REQUIRED)
  cmake_path(GET torch_cpu PARENT_PATH torch_root)
  cmake_path(GET torch_root PARENT_PATH torch_root)
endif()
if(NOT EXISTS "${torch_root}/lib/libtorch_cpu.so")
  message(FATAL_ERROR "${torch_root} has no lib/libtorch_cpu.so; set KHOP_TORCH to torch.__path__")
endif()

add_library(khop_torch INTERFACE)
target_include_directories(khop_torch SYSTEM INTERFACE
  "${torch_root}/include" "${torch_root}/include/torch/csrc/api/include")
target_compile_definitions(khop_torch INTERFACE USE_DISTRIBUTED USE_C10D_GLOO)
# at::parallel_for is inline OpenMP, and silently serial without it.
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(khop_torch INTERFACE
  "${torch_root}/lib/libtorch_cpu.so" "${torch_root}/lib/libc10.so" glog::glog OpenMP::OpenMP_CXX)

if(EXISTS "${torch_root}/lib/libtorch_cuda.so")
  set(KHOP_WITH_CUDA 1)
  file(GLOB wheels "${torch_root}/../nvidia/*/include" "${torch_root}/../triton/backends/nvidia/include")
  foreach(header cuda_runtime.h crt/host_config.h nv/target cublas_v2.h cusolverDn.h cusparse.h nccl.h)
    find_path(folder_of_${header} ${header} NO_CACHE REQUIRED
      HINTS ${wheels} "${torch_root}/targets/x86_64-linux/include" PATHS /usr/local/cuda/include
      PATH_SUFFIXES cccl)
    list(APPEND cuda_includes "${folder_of_${header}}")
  endforeach()
  set_source_files_properties(ddp/nccl.cc PROPERTIES COMPILE_DEFINITIONS USE_C10D_NCCL)
  list(TRANSFORM cuda_includes PREPEND -isystem)
  set_source_files_properties(ddp/nccl.cc PROPERTIES COMPILE_OPTIONS "${cuda_includes}")
  # c10d's headers call the runtime. A wheel has it under its versioned name alone.
  list(TRANSFORM wheels REPLACE "include$" lib)
  find_library(cudart NAMES libcudart.so.13 libcudart.so.12 NO_CACHE REQUIRED
    HINTS ${wheels} "${torch_root}/lib")
  target_link_libraries(khop_torch INTERFACE
    "${torch_root}/lib/libtorch_cuda.so" "${torch_root}/lib/libc10_cuda.so" "${cudart}")
endif()
message(STATUS "LibTorch: ${torch_root}, CUDA: ${KHOP_WITH_CUDA}")
