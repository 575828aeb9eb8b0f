# `deploy/conda/build CHANNEL` builds it.
context:
  cmake_lists: ${{ load_from_file("../../CMakeLists.txt") }}
  version: ${{ (cmake_lists | split("project(khop VERSION "))[1] | split(" ") | first }}

recipe:
  name: khop
  version: ${{ version }}

source:
  path: ../..

about:
  summary: Samples large graphs, across servers, for GNN training

outputs:
  # One build, whose files the packages share out.
  - staging:
      name: everything
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - ccache
        - cmake
        - ninja
      # As in environment.yml, which a test checks.
      host:
        - cli11 2.7.2.*
        - glog 0.7.1.*
        - indicators 2.3.*
        - libabseil 20260526.0.*
        - libarrow 25.0.0.*
        - libgrpc 1.82.1.*
        - libhwy 1.4.0.*
        - libiconv 1.18.*
        - libparquet 25.0.0.*
        - libprotobuf 7.35.1.*
        - libtorch 2.14.1.* cpu_mkl*
        - libzip 1.12.1.*
        - metis 5.2.1.*
        - nanobind 2.12.0.*
        - nlohmann_json 3.12.0.*
        - openssl 3.6.*
        - prometheus-cpp 1.3.0.*
        - python 3.13.*
        - tbb-devel 2023.1.0.*
        - tomlplusplus 3.3.0.*
        - xxhash 0.8.3.*
        # Linked too, and brought by the others.
        - gflags
        - llvm-openmp
        - re2
        - zlib
    build:
      script:
        env:
          CCACHE_DIR: ${{ env.get("CCACHE_DIR", default="ccache") }}
        content:
          # The code is tested and timed with CMake's flags alone.
          - unset CFLAGS CXXFLAGS CPPFLAGS
          - export CCACHE_BASEDIR="$(dirname "$SRC_DIR")" CCACHE_NOHASHDIR=1 CCACHE_COMPILERCHECK=content
          - >-
            cmake -B conda-build -G Ninja $CMAKE_ARGS -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
            -DKHOP_BUILD_TESTS=OFF -DPython_EXECUTABLE="$PYTHON"
          - cmake --build conda-build --parallel "$CPU_COUNT" --target install

  # Every command but import, generate, train and predict. It needs no Arrow, LibTorch or Python.
  - package:
      name: khop-server
    inherit: everything
    build:
      files: [bin/khop]
    requirements:
      ignore_run_exports:
        from_package:
          [libarrow, libiconv, libparquet, libtorch, libzip, llvm-openmp, metis, python, tbb-devel, tomlplusplus]
    tests:
      - script: [khop credentials credentials]

  # The C++ client, for find_package(khop), and the .proto files.
  - package:
      name: khop-client
    inherit: {from: everything, run_exports: false}
    build:
      files: [include/khop/**, lib/cmake/khop/**, lib/khop/**, share/khop/**]
    requirements:
      run:
        # It brings the libraries that the client links.
        - ${{ pin_subpackage("khop-server", exact=True) }}
        - nlohmann_json
        - zlib

  # The other commands and the Python package.
  - package:
      name: khop
    inherit: everything
    build:
      files: [bin/khop-import, bin/khop-train, lib/python*/site-packages/khop/**]
    requirements:
      run:
        - ${{ pin_subpackage("khop-server", exact=True) }}
        - numpy
        - pytorch 2.14.1.*
    tests:
      - python:
          imports: [khop]
          pip_check: false
