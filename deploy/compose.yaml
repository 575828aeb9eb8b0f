# A tracker, two servers and two ranks on one host. No port is published.
#   export KHOP_GRAPH=/path/to/graph COMPOSE_FILE=deploy/compose.yaml
#   docker compose run --name training trainer --epochs 10
name: khop

x-hardened: &hardened
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    KHOP_CREDENTIALS: /srv/credentials

x-server-image: &server-image
  build: {context: .., dockerfile: deploy/Dockerfile, target: server}

x-server: &server
  <<: [*hardened, *server-image]
  restart: unless-stopped
  depends_on: [tracker]
  volumes:
    - credentials:/srv/credentials:ro
    - type: bind
      source: ${KHOP_GRAPH:?set it to the absolute path of a stored graph}
      target: /srv/graph
      read_only: true
      bind: {create_host_path: false}

services:
  credentials:
    <<: [*hardened, *server-image]
    entrypoint: [sh, -c, "test -e /srv/credentials/server.key || khop credentials /srv/credentials"]
    volumes: ["credentials:/srv/credentials"]

  tracker:
    <<: [*hardened, *server-image]
    restart: unless-stopped
    depends_on:
      credentials: {condition: service_completed_successfully}
    command: [tracker, "--listen=0.0.0.0:7000"]
    volumes: ["credentials:/srv/credentials:ro"]

  server-0:
    <<: *server
    command: [serve, /srv/graph, --shard=0/2, "--tracker=grpc://tracker:7000", "--listen=0.0.0.0:7001"]

  server-1:
    <<: *server
    command: [serve, /srv/graph, --shard=1/2, "--tracker=grpc://tracker:7000", "--listen=0.0.0.0:7001"]

  # What follows the service's name in `docker compose run` goes to `khop train`.
  trainer:
    <<: *hardened
    build: {context: .., dockerfile: deploy/Dockerfile, target: trainer}
    depends_on: [server-0, server-1]
    entrypoint:
      - torchrun
      - --nproc-per-node=2
      - --master-addr=127.0.0.1
      - --master-port=29500
      - --no-python
      - khop
      - train
      - --tracker=grpc://tracker:7000
      - --out=/srv/runs/run
      - --resume
    # Time for a checkpoint.
    stop_grace_period: 30s
    tmpfs: [/tmp]
    volumes: ["credentials:/srv/credentials:ro", "runs:/srv/runs"]

# The ranks' own links are not protected, so the network leads nowhere else.
networks:
  default: {internal: true}

volumes:
  credentials:
  runs:
