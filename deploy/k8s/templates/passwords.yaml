{{- if and .Values.generatePasswords (or .Values.redis.bundled .Values.qdrant.bundled) }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace (include "kibitz.passwords" .) }}
apiVersion: v1
kind: Secret
metadata: {{- include "kibitz.metadata" (list . "passwords") | nindent 2 }}
data:
  {{- range list "REDIS_PASSWORD" "QDRANT_API_KEY" }}
  {{ . }}: {{ dig "data" . (randAlphaNum 32 | b64enc) $earlier }}
  {{- end }}
{{- end }}
