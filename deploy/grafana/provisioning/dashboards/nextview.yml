apiVersion: 1
providers:
  - name: nextview
    type: file
    options:
      path: /etc/grafana/dashboards
