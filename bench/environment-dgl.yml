# DGL's last release, which benchmarks and tests compare with.
name: khop-dgl
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - dgl=2.3.0=py311h1772aec_0
  - numpy=1.26.4
  - pandas=2.2.3
  - pyarrow=17.0.0
  - pytorch=2.3.1=cpu_mkl*
  - torchdata=0.7.1
