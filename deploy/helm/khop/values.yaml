# Required: an existing Secret with the token and the certificates, made by
#   khop credentials credentials && kubectl create secret generic khop --from-file=credentials
credentialsSecret: ""

graph:
  # Required: a PersistentVolumeClaim that every server can read.
  claim: ""
  # The stored graph's folder, relative to that volume's top.
  path: graph

# Such as [{name: registry}].
imagePullSecrets: []

tracker:
  resources: {}

servers:
  # Required: deploy/Dockerfile's target `server`. The tracker uses it too.
  image: ""
  shards: 2
  # Servers for each shard.
  replicas: 1
  # Copies each server's chunks to its node's disk first.
  stage: false
  # How long a server may take to start, that copy included. With `stage`, trainers wait as long.
  startupSeconds: 1800
  # Serves /metrics on the port 9464, without TLS or a token, to whoever reaches the pod.
  metrics: false
  resources: {}
  nodeSelector: {}
  tolerations: []

trainers:
  # With 0 there is no Job, and the servers wait for clients of your own.
  pods: 2
  ranksPerPod: 1
  # Required with pods: deploy/Dockerfile's target `trainer`.
  image: ""
  # Required with pods: a PersistentVolumeClaim that they can all mount. The run goes to `run` in it.
  claim: ""
  run: run
  # More flags for `khop train`, such as [--model, sage, --epochs, 10].
  args: []
  # How often the job may fail and resume.
  restarts: 3
  resources: {}
  nodeSelector: {}
  tolerations: []
