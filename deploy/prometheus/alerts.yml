groups:
  - name: nextview
    rules:
      - alert: NextviewDown
        expr: up{job="nextview"} == 0 or absent(up{job="nextview"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The server does not answer scrapes.

      - alert: NextviewUnavailable
        expr: sum by (instance) (rate(grpc_server_handled_total{job="nextview", grpc_code="Unavailable"}[1m])) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Calls keep getting UNAVAILABLE. If the health check is red, restart the server.

      - alert: NextviewInternalErrors
        expr: sum by (instance) (increase(grpc_server_handled_total{job="nextview", grpc_code="Internal"}[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A call failed inside the server. Its log has the cause.

      - alert: NextviewOverloaded
        expr: |
          sum by (instance) (rate(grpc_server_handled_total{job="nextview", grpc_code=~"ResourceExhausted|DeadlineExceeded"}[5m]))
            / sum by (instance) (rate(grpc_server_handled_total{job="nextview"}[5m])) > 0.01
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of calls are turned away or run out of time.

      - alert: NextviewSlowScoring
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(grpc_server_handling_seconds_bucket{job="nextview", grpc_method=~"ScoreCandidates|EvaluateQH"}[5m])
          )) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The 99th percentile of scoring is over 250 ms.

      - alert: NextviewCheckpointRefused
        expr: sum by (instance) (increase(nextview_checkpoint_reloads_total{job="nextview", result="refused"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A new checkpoint was refused. The old one is serving, but a restart would fail.
