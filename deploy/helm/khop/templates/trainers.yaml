{{- $trainers := .Values.trainers -}}
{{- if $trainers.pods -}}
{{- $labels := include "khop.labels" (list . "trainer") -}}
{{- $service := print (include "khop.name" .) "-trainer" -}}
{{- /* A Job cannot be changed, so other settings make another. */ -}}
{{- $settings := list $trainers .Values.credentialsSecret .Values.imagePullSecrets .Values.servers.stage .Values.servers.startupSeconds .Chart.Version -}}
{{- $job := print $service "-" (toJson $settings | sha256sum | trunc 8) -}}
# Gives the first pod the name under which the others find it.
apiVersion: v1
kind: Service
metadata:
  name: {{ $service }}
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- $labels | nindent 4 }}
---
# The ranks' links have neither TLS nor a token, so only ranks may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $service }}
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $labels | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- $labels | nindent 14 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $job }}
  labels: {{- $labels | nindent 4 }}
spec:
  completionMode: Indexed
  completions: {{ int $trainers.pods }}
  parallelism: {{ int $trainers.pods }}
  # A lost rank ends every pod, and each counts as a failure.
  backoffLimit: {{ mul $trainers.pods $trainers.restarts }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      subdomain: {{ $service }}
      restartPolicy: Never
      {{- include "khop.pod" . | nindent 6 }}
      {{- include "khop.placement" $trainers | nindent 6 }}
      containers:
        - name: trainer
          image: {{ required "set trainers.image to an image of deploy/Dockerfile's target `trainer`" $trainers.image | toJson }}
          command:
            - torchrun
            - --nnodes={{ int $trainers.pods }}
            - --nproc-per-node={{ int $trainers.ranksPerPod }}
            - --node-rank=$(INDEX)
            - --master-addr={{ $job }}-0.{{ $service }}
            - --master-port=29500
            - --no-python
            - khop
            - train
          args:
            - --tracker={{ include "khop.tracker" . }}
            - {{ include "khop.rankWord" (print "--out=/srv/runs/" $trainers.run) }}
            - --resume
            {{- if and .Values.servers.stage (not (regexMatch "\"--timeout[\"=]" (toJson $trainers.args))) }}
            - --timeout={{ int .Values.servers.startupSeconds }}
            {{- end }}
            {{- range $trainers.args }}
            - {{ include "khop.rankWord" . }}
            {{- end }}
          env:
            - {name: KHOP_CREDENTIALS, value: /srv/credentials}
            - name: INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
          {{- include "khop.container" . | nindent 10 }}
          resources: {{ toJson $trainers.resources }}
          volumeMounts:
            - {name: credentials, mountPath: /srv/credentials, readOnly: true}
            - {name: runs, mountPath: /srv/runs}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: credentials
          secret: {{- include "khop.secret" . | nindent 12 }}
            # Without the servers' key, a trainer cannot pose as a server.
            items:
              {{- range list "ca.crt" "client.crt" "client.key" "token" }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        - name: runs
          persistentVolumeClaim:
            claimName: {{ required "set trainers.claim to a PersistentVolumeClaim for the run, or trainers.pods to 0" $trainers.claim | toJson }}
        - {name: tmp, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
{{- end }}
