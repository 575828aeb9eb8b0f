{{- $labels := include "khop.labels" (list . "tracker") -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "khop.name" . }}-tracker
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: tracker, port: 7000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "khop.name" . }}-tracker
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  # Two at once would each know only some servers. Training goes on while there is none.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "khop.pod" . | nindent 6 }}
      {{- include "khop.placement" .Values.servers | nindent 6 }}
      containers:
        - name: tracker
          image: {{ include "khop.serverImage" . }}
          command: [khop, tracker, "--listen=0.0.0.0:7000"]
          env:
            - {name: KHOP_CREDENTIALS, value: /srv/credentials}
          ports:
            - {name: tracker, containerPort: 7000}
          {{- include "khop.probes" 7000 | nindent 10 }}
          {{- include "khop.container" . | nindent 10 }}
          resources: {{ toJson .Values.tracker.resources }}
          volumeMounts:
            - {name: credentials, mountPath: /srv/credentials, readOnly: true}
      volumes:
        - name: credentials
          secret: {{- include "khop.secret" . | nindent 12 }}
