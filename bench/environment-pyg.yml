# PyG with its own sampler, which is not built for the PyTorch of environment.yml.
name: khop-pyg
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pyg-lib=0.4.0=cpu*
  - pytorch=2.7.1=cpu*
  - pytorch_cluster=1.6.3=py312h1720bc2_9
  - pytorch_geometric=2.7.0
