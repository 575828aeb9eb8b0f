# Builds khop with CUDA and NCCL. The Python tests take their packages from environment.yml.
name: khop-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=16.2.0
  - binutils=2.46.1
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # Libraries
  - cli11=2.7.2
  - glog=0.7.1
  - indicators=2.3
  - libabseil=20260526.0
  - libarrow=25.0.0
  - libgrpc=1.82.1
  - libhwy=1.4.0
  - libiconv=1.18
  - libparquet=25.0.0
  - libprotobuf=7.35.1
  - libzip=1.12.1
  - metis=5.2.1
  - nanobind=2.12.0
  - nlohmann_json=3.12.0
  - openssl=3.6
  - prometheus-cpp=1.3.0
  - python=3.13
  - tbb-devel=2023.1.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
  # Tests and benchmarks
  - benchmark=1.9.5
  - gtest=1.18.0
  # PyTorch's own build with its CUDA libraries, and the one package of headers that it lacks
  - pip
  - pip:
      - nvidia-cuda-cccl==13.0.85
      - torch==2.14.1
