apiVersion: 1
providers:
  - name: deskside
    type: file
    options:
      path: /etc/grafana/dashboards
