name: khop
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
  # Libraries: the latest that share one Protobuf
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
  - pytorch=2.14.1=cpu_mkl*
  - tbb-devel=2023.1.0
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
  # Tests and benchmarks
  - benchmark=1.9.5
  - gtest=1.18.0
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow-core=25.0.0
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - python=3.13
  - scikit-build-core=1.1.1
  - scikit-learn=1.9.1
  # Lint
  - clang-22=22.1.0  # for the built-in headers that clang-tidy needs
  - clang-tools=22.1.0
  - compiler-rt22_linux-64=22.1.0  # libFuzzer
  - shellcheck=0.11.0
  # Also for tests and lint, in later releases than conda-forge has for this Python
  - pip
  - pip:
      - grpcio==1.86.1
      - mypy==2.5.0
      - protobuf==7.37.1
      - ruff==0.17.9
      - tensorboard==2.22.0
      - torch-geometric==2.8.1
