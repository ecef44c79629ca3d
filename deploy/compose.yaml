# A server with Postgres, Prometheus and Grafana. docs/production.md says how to start it.
name: deskside

services:
  deskside:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      target: server
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      DESKSIDE_DATABASE_URL: postgres://deskside:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/deskside
      DESKSIDE_METRICS_TOKEN: ${METRICS_TOKEN:?set it in deploy/.env}
      DESKSIDE_PUBLIC_URL: ${PUBLIC_URL:-http://localhost:7420}
      DESKSIDE_PUBLIC_ADDRESSES: ${PUBLIC_ADDRESS:-127.0.0.1}
      DESKSIDE_ACME_DIRECTORY: ${ACME_DIRECTORY:-}
      DESKSIDE_TRUSTED_PROXIES: ${TRUSTED_PROXIES:-}
      DESKSIDE_MEDIA_LISTEN: 0.0.0.0:7421
    ports:
      - ${BIND:-127.0.0.1}:${PORT:-7420}:7420/tcp
      # Viewers are offered this number, so it must be the same inside and out.
      - ${BIND:-127.0.0.1}:7421:7421/tcp
      - ${BIND:-127.0.0.1}:7421:7421/udp
    volumes: [deskside:/data]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: deskside
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # By TCP, which is closed while the image sets up a new database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=deskside]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [metrics_token]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

secrets:
  metrics_token:
    environment: METRICS_TOKEN

volumes:
  deskside:
  postgres:
  prometheus:
  grafana:
