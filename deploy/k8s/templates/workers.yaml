{{- range $service := list "agent" "render" "speech" }}
{{- $worker := list $ $service }}
{{- $replicas := int (get $.Values $service).replicas }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "kibitz.metadata" $worker | nindent 2 }}
spec:
  {{- if not (and $.Values.keda.enabled $replicas) }}
  replicas: {{ $replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {{- include "kibitz.selector" $worker | nindent 6 }}
  template: {{- include "kibitz.pod" $worker | nindent 4 }}
{{- end }}
