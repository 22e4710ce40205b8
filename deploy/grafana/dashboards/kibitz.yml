# The dashboards are in deploy/k8s/files/dashboards, since a chart can read only its own folder.
apiVersion: 1
providers:
  - name: Kibitz
    type: file
    options:
      path: /etc/kibitz/dashboards
