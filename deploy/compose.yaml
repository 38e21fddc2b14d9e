# export NEXTVIEW_TOKEN=$(openssl rand -hex 32)
# docker compose -f deploy/compose.yaml up --build -d
name: nextview

services:
  nextview:
    build: ..
    image: nextview
    restart: unless-stopped
    stop_grace_period: 30s # longer than the server's drain
    environment:
      NEXTVIEW_TOKEN: ${NEXTVIEW_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}
      NEXTVIEW_DEVICE: cuda # auto would fall back to the CPU unnoticed
    ports:
      - 127.0.0.1:50051:50051
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      # Anyone who reaches the port can look, and there is no account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/nextview.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  prometheus:
