{{- if .Values.keda.enabled }}
{{- range $service, $queues := dict "agent" "turns" "render" "render" "speech" "speech|calls" }}
{{- $own := get $.Values $service }}
{{- if $own.replicas }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "kibitz.metadata" (list $ $service) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "kibitz.name" $ }}-{{ $service }}
  minReplicaCount: {{ $own.replicas }}
  maxReplicaCount: {{ max $own.replicas $own.scaling.maxReplicas }}
  triggers:
    # KEDA's Redis scalers read only lists and streams. Jobs behind others in a lane are left out,
    # since no further worker could start them.
    - type: prometheus
      metadata:
        serverAddress: {{ quote $.Values.keda.prometheusUrl }}
        query: sum(max by (queue, state) (kibitz_queue_depth{namespace="{{ $.Release.Namespace }}", queue=~"{{ $queues }}", state=~"ready|running"}))
        threshold: {{ quote $own.scaling.jobsPerReplica }}
{{- end }}
{{- end }}
{{- end }}
