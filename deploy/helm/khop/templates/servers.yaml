{{- $labels := include "khop.labels" (list . "server") -}}
{{- $servers := .Values.servers -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "khop.name" . }}-server
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: shard, port: 7001}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "khop.name" . }}-server
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ include "khop.name" . }}-server
  replicas: {{ mul $servers.shards $servers.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      {{- if $servers.metrics }}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
      {{- end }}
    spec:
      {{- include "khop.pod" . | nindent 6 }}
      {{- include "khop.placement" $servers | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: server
          image: {{ include "khop.serverImage" . }}
          # The shell only computes the shard. Values reach it as arguments, never as its script.
          command: [sh, -c, 'exec khop serve --shard="$$((ORDINAL % SHARDS))/$$SHARDS" "$$@"', sh]
          args:
            - {{ include "khop.word" (print "/srv/graphs/" .Values.graph.path) }}
            - --tracker={{ include "khop.tracker" . }}
            - --listen=0.0.0.0:7001
            - --advertise=$(POD_IP)
            {{- if $servers.stage }}
            - --stage=/srv/stage
            {{- end }}
            {{- if $servers.metrics }}
            - --metrics=0.0.0.0:9464
            {{- end }}
          env:
            - {name: KHOP_CREDENTIALS, value: /srv/credentials}
            - {name: SHARDS, value: "{{ int $servers.shards }}"}
            - name: ORDINAL
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: shard, containerPort: 7001}
            {{- if $servers.metrics }}
            - {name: metrics, containerPort: 9464}
            {{- end }}
          startupProbe:
            grpc: {port: 7001}
            periodSeconds: 2
            failureThreshold: {{ div $servers.startupSeconds 2 }}
          {{- include "khop.probes" 7001 | nindent 10 }}
          {{- include "khop.container" . | nindent 10 }}
          resources: {{ toJson $servers.resources }}
          volumeMounts:
            - {name: credentials, mountPath: /srv/credentials, readOnly: true}
            - {name: graphs, mountPath: /srv/graphs, readOnly: true}
            - {name: stage, mountPath: /srv/stage}
      volumes:
        - name: credentials
          secret: {{- include "khop.secret" . | nindent 12 }}
        - name: graphs
          persistentVolumeClaim:
            claimName: {{ required "set graph.claim to the PersistentVolumeClaim that holds the graph" .Values.graph.claim | toJson }}
            readOnly: true
        - {name: stage, emptyDir: {}}
