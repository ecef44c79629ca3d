# See docs/monitoring.md.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: deskside
    authorization:
      # It holds the value of Deskside's `metrics_token`.
      credentials_file: /run/secrets/metrics_token
    # Each replica counts only its own work, so scrape every address, and never the load balancer.
    dns_sd_configs:
      - { names: [deskside], type: A, port: 7420, refresh_interval: 15s }
