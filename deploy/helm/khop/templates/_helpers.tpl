{{/* The names of Services and pods are made from it, and they are DNS labels. */}}
{{- define "khop.name" -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,39}$" .Release.Name) -}}
{{- fail "the release's name must start with a letter, and have at most 40 letters, digits and dashes" -}}
{{- end -}}
{{ .Release.Name }}
{{- end }}

{{- define "khop.tracker" -}}
grpc://{{ include "khop.name" . }}-tracker:7000
{{- end }}

{{/* Takes the root and a component. */}}
{{- define "khop.labels" -}}
app.kubernetes.io/name: khop
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* A value as one word of a command. Kubernetes would expand $(NAME), and reads $$ as $. */}}
{{- define "khop.word" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}

{{/* The same for a word or a number that goes through torchrun, which reads $$ as $ once more. */}}
{{- define "khop.rankWord" -}}
{{ kindIs "string" . | ternary . (toJson .) | replace "$" "$$" | include "khop.word" }}
{{- end }}

{{- define "khop.pod" -}}
automountServiceAccountToken: false
# Those of a release named khop would be KHOP_* variables.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Takes `servers` or `trainers`. */}}
{{- define "khop.placement" -}}
nodeSelector: {{ toJson .nodeSelector }}
tolerations: {{ toJson .tolerations }}
{{- end }}

{{- define "khop.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "khop.serverImage" -}}
{{ required "set servers.image to an image of deploy/Dockerfile's target `server`" .Values.servers.image | toJson }}
{{- end }}

{{- define "khop.secret" -}}
secretName: {{ required "set credentialsSecret to a Secret made from `khop credentials`" .Values.credentialsSecret | toJson }}
# 0440: the pod's group reads it.
defaultMode: 288
{{- end }}

{{/* Takes the port. The health check needs no TLS, which the kubelet could not speak. */}}
{{- define "khop.probes" -}}
readinessProbe:
  grpc: {port: {{ . }}}
  periodSeconds: 2
  timeoutSeconds: 2
livenessProbe:
  grpc: {port: {{ . }}}
  timeoutSeconds: 10
  failureThreshold: 6
{{- end }}
