# Builds khop with CUDA and NCCL. The Python tests take their packages from environment.yml.
name: khop-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - cxx-compiler=2.0.0
  - gxx=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # Libraries
  - cli11=2.7.2
  - glog=0.7.1
  - indicators=2.3
  - libabseil=20260107.1
  - libarrow=24.0.0
  - libgrpc=1.78.1
  - libhwy=1.4.0
  - libiconv=1.18
  - libparquet=24.0.0
  - libprotobuf=6.33.5
  - libtorch=2.10.0=cuda130_mkl*
  - libzip=1.12
  - metis=5.2.1
  - nanobind=2.12.0
  - nlohmann_json=3.12.0
  - openssl=3.6
  - prometheus-cpp=1.3.0
  - python=3.12
  - tbb-devel=2023.1.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
  # Tests and benchmarks
  - benchmark=1.9.5
  - gtest=1.18.0
  # The headers that c10d's NCCL backend includes
  - cuda-crt-dev_linux-64=13.0.88
  - cuda-cudart-dev=13.0.96
  - libcublas-dev=13.1.0.3
  - libcusolver-dev=12.0.4.66
  - libcusparse-dev=12.6.3.3
