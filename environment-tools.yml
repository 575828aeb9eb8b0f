# The tools that check deploy/ and build the conda package. `./dev tool COMMAND` runs one.
name: khop-tools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - docker-compose=5.5.1
  - grpcurl=1.9.3
  - kubernetes-helm=4.2.0
  - prometheus=2.34.0
  - rattler-build=0.63.0
