# For `promtool test rules`. Server "sick" has every fault, and "well" has none.
rule_files:
  - ../../deploy/prometheus/alerts.yml

tests:
  - interval: 15s
    input_series:
      - { series: 'up{job="nextview", instance="sick"}', values: 0x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="sick", grpc_code="OK"}', values: 0+100x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="sick", grpc_code="Internal"}', values: 0+1x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="sick", grpc_code="Unavailable"}', values: 0+1x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="sick", grpc_code="ResourceExhausted"}', values: 0+2x80 }
      - { series: 'grpc_server_handling_seconds_bucket{job="nextview", instance="sick", grpc_method="EvaluateQH", le="0.25"}', values: 0+95x80 }
      - { series: 'grpc_server_handling_seconds_bucket{job="nextview", instance="sick", grpc_method="EvaluateQH", le="0.5"}', values: 0+100x80 }
      - { series: 'grpc_server_handling_seconds_bucket{job="nextview", instance="sick", grpc_method="EvaluateQH", le="+Inf"}', values: 0+100x80 }
      - { series: 'nextview_checkpoint_reloads_total{job="nextview", instance="sick", result="refused"}', values: 0x40 1x40 }

      - { series: 'up{job="nextview", instance="well"}', values: 1x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="well", grpc_code="OK"}', values: 0+200x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="well", grpc_code="Internal"}', values: 0x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="well", grpc_code="InvalidArgument"}', values: 0+50x80 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="well", grpc_code="Unavailable"}', values: 0x76 3x4 }
      - { series: 'grpc_server_handled_total{job="nextview", instance="well", grpc_code="ResourceExhausted"}', values: 0+1x80 }
      - { series: 'grpc_server_handling_seconds_bucket{job="nextview", instance="well", grpc_method="EvaluateQH", le="0.25"}', values: 0+100x80 }
      - { series: 'grpc_server_handling_seconds_bucket{job="nextview", instance="well", grpc_method="EvaluateQH", le="+Inf"}', values: 0+100x80 }
      - { series: 'nextview_checkpoint_reloads_total{job="nextview", instance="well", result="ok"}', values: 0x40 1x40 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="NextviewDown", instance="sick"}', value: 1 }
          - { labels: '{alertname="NextviewUnavailable", instance="sick"}', value: 1 }
          - { labels: '{alertname="NextviewInternalErrors", instance="sick"}', value: 1 }
          - { labels: '{alertname="NextviewOverloaded", instance="sick"}', value: 1 }
          - { labels: '{alertname="NextviewSlowScoring", instance="sick"}', value: 1 }
          - { labels: '{alertname="NextviewCheckpointRefused", instance="sick"}', value: 1 }
