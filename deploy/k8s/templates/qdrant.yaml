{{- if .Values.qdrant.bundled }}
{{- $qdrant := list . "qdrant" }}
apiVersion: v1
kind: Service
metadata: {{- include "kibitz.metadata" $qdrant | nindent 2 }}
spec:
  selector: {{- include "kibitz.selector" $qdrant | nindent 4 }}
  ports:
    - {name: http, port: 6333}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "kibitz.metadata" $qdrant | nindent 2 }}
spec:
  serviceName: {{ include "kibitz.name" . }}-qdrant
  selector:
    matchLabels: {{- include "kibitz.selector" $qdrant | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kibitz.selector" $qdrant | nindent 8 }}
      annotations: {{- default dict .Values.qdrant.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "kibitz.podBasics" (list .Values.qdrant 1000) | nindent 6 }}
      containers:
        - name: qdrant
          image: {{ quote .Values.qdrant.image }}
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized}
            - name: QDRANT__SERVICE__API_KEY
              valueFrom:
                secretKeyRef: {name: {{ include "kibitz.passwords" . | quote }}, key: QDRANT_API_KEY}
          ports:
            - {name: http, containerPort: 6333}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          resources: {{- toYaml .Values.qdrant.resources | nindent 12 }}
          {{- include "kibitz.confined" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /qdrant/storage}
            - {name: snapshots, mountPath: /qdrant/snapshots}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: snapshots, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - {{- include "kibitz.claim" .Values.qdrant.storage | nindent 6 }}
{{- end }}
