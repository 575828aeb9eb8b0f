name: khop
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
  - libzip=1.12
  - metis=5.2.1
  - nanobind=2.12.0
  - nlohmann_json=3.12.0
  - openssl=3.6
  - prometheus-cpp=1.3.0
  - pytorch=2.10.0=cpu_mkl*
  - tbb-devel=2023.1.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
  # Tests and benchmarks
  - benchmark=1.9.5
  - grpcio=1.78.1
  - gtest=1.18.0
  - numpy=2.5.4
  - pandas=3.0.6
  - protobuf=6.33.5
  - pyarrow-core=24.0.0
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - python=3.12
  - pytorch_geometric=2.7.0
  - scikit-build-core=1.1.1
  - scikit-learn=1.9.1
  - tensorboard=2.20.0
  # Lint
  - clang-22=22.1.0  # for the built-in headers that clang-tidy needs
  - clang-tools=22.1.0
  - compiler-rt22_linux-64=22.1.0  # libFuzzer
  - mypy=1.20.0
  - ruff=0.16.9
  - shellcheck=0.11.0
