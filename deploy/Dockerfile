# From the repository's root:
#   docker build --file deploy/Dockerfile --target server --tag khop-server .
#   docker build --file deploy/Dockerfile --target trainer --tag khop-trainer .

FROM mambaorg/micromamba:2 AS packages
USER root
WORKDIR /src
COPY . .
# The cache keeps the tools and ccache's objects for the next build.
RUN --mount=type=cache,target=/root/.cache,sharing=locked deploy/conda/build /channel

FROM packages AS server-files
RUN micromamba create --yes --prefix /opt/khop --override-channels --channel /channel \
        --channel conda-forge khop-server

FROM packages AS trainer-files
RUN micromamba create --yes --prefix /opt/khop --override-channels --channel /channel \
        --channel conda-forge khop 'pytorch=*=cpu*' pytorch_geometric

FROM debian:12-slim AS base
# A new named volume takes the owner of the folder that it is mounted on.
RUN groupadd --gid 10001 khop && useradd --uid 10001 --gid khop --create-home khop \
    && install --directory --owner khop --group khop /srv/credentials /srv/runs
ENV PATH=/opt/khop/bin:$PATH
# As numbers, so that Kubernetes can tell that this is not root.
USER 10001:10001
WORKDIR /srv/runs
ENTRYPOINT ["khop"]
CMD ["--help"]

# Every command, torchrun and the Python package with PyG.
FROM base AS trainer
COPY --from=trainer-files /opt/khop /opt/khop

# Servers, trackers and `khop stats`, without LibTorch, Arrow or Python.
FROM base AS server
COPY --from=server-files /opt/khop /opt/khop
