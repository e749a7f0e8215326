# For `promtool test rules`: each alert fires for a sick daemon, and none for a well one.

rule_files: [../../deploy/prometheus/tracerd.rules.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tracerd",instance="well"}', values: 1x30}
      - {series: 'up{job="tracerd",instance="sick"}', values: 0x30}
      - {series: 'tracerd_up{instance="well"}', values: 1x30}
      - {series: 'tracerd_up{instance="sick"}', values: 0x30}
      - {series: 'tracerd_start_time_seconds{instance="well"}', values: 1x15 2x14}
      - {series: 'tracerd_start_time_seconds{instance="sick"}', values: 1+1x30}
      - {series: 'tracerd_hits_total{instance="well"}', values: 0+1000x30}
      - {series: 'tracerd_hits_total{instance="sick"}', values: 0+1000x30}
      - {series: 'tracerd_events_lost_total{instance="well",stage="ring"}', values: 0+1x30}
      - {series: 'tracerd_events_lost_total{instance="sick",stage="ring"}', values: 0+100x30}
      - {series: 'tracerd_overhead_cpu_ratio{instance="well"}', values: 0.1x30}
      - {series: 'tracerd_overhead_cpu_ratio{instance="sick"}', values: 0.5x30}
      - {series: 'tracerd_probes{instance="well",state="idle"}', values: 3x30}
      - {series: 'tracerd_probes{instance="sick",state="stale"}', values: 3x30}
      - {series: 'tracerd_fullest_queue_ratio{instance="well"}', values: 0.1x30}
      - {series: 'tracerd_fullest_queue_ratio{instance="sick"}', values: 0.9x30}
      - {series: 'tracerd_metric_state{instance="well",state="waiting"}', values: 0x30}
      - {series: 'tracerd_metric_state{instance="sick",state="waiting"}', values: 1x30}
      - {series: 'tracerd_metric_lost_total{instance="well"}', values: 5x30}
      - {series: 'tracerd_metric_lost_total{instance="sick",metric="a"}', values: 0+1x30}
      - {series: 'tracerd_metric_uncovered_seconds_total{instance="sick",metric="b"}', values: 0+9x30}
      - {series: 'tracerd_metric_overflow_total{instance="well"}', values: 5x30}
      - {series: 'tracerd_metric_overflow_total{instance="sick"}', values: 0+1x30}
      - {series: 'tracerd_metric_name_clash{instance="well"}', values: 0x30}
      - {series: 'tracerd_metric_name_clash{instance="sick"}', values: 1x30}
      - {series: 'tracerd_otlp_lost_total{instance="well"}', values: 5x30}
      - {series: 'tracerd_otlp_lost_total{instance="sick"}', values: 0+1x30}
    promql_expr_test:
      # Twelve rules, of which one fires for two metrics.
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="sick"}', value: 13}]
