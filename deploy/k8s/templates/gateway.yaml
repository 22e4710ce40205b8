{{- $gateway := list . "gateway" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "kibitz.metadata" $gateway | nindent 2 }}
spec:
  replicas: {{ .Values.gateway.shards }}
  serviceName: {{ include "kibitz.name" . }}-metrics
  # Shards may start together: they share Discord's IDENTIFY limit through Redis.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "kibitz.selector" $gateway | nindent 6 }}
  template: {{- include "kibitz.pod" $gateway | nindent 4 }}
