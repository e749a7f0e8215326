# Alerts on tracerd's own health. They say when the numbers of its metrics cannot be trusted.

groups:
  - name: tracerd
    rules:
      - alert: TracerdServeDown
        expr: up{job="tracerd"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus cannot scrape tracectl serve at {{ $labels.instance }}"
          description: "Check that it runs, and that the job has its token."

      - alert: TracerdDown
        expr: tracerd_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "tracerd does not answer on {{ or $labels.host $labels.instance }}"
          description: "The log of tracectl serve names the cause."

      - alert: TracerdRestarting
        expr: changes(tracerd_start_time_seconds[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "tracerd has restarted {{ $value }} times in 30 minutes on {{ or $labels.host $labels.instance }}"
          description: "See journalctl -u tracerd."

      - alert: TracerdLosingEvents
        expr: rate(tracerd_events_lost_total[5m]) / ignoring(stage) group_left rate(tracerd_hits_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of hits are lost at the stage {{ $labels.stage }} on {{ or $labels.host $labels.instance }}"
          description: "tracectl list-streams shows whose. Narrow the target, or raise the ring or queue size."

      - alert: TracerdOverheadHigh
        expr: tracerd_overhead_cpu_ratio > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tracing costs {{ $value | humanizePercentage }} of a CPU on {{ or $labels.host $labels.instance }}"
          description: "tracectl list-streams shows the cost of each stream."

      - alert: TracerdProbesNotArmed
        expr: tracerd_probes{state=~"stale|throttled"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} probes are {{ $labels.state }} on {{ or $labels.host $labels.instance }}"
          description: "tracectl list-probes names them, with the cause."

      - alert: TracerdQueueFilling
        expr: tracerd_fullest_queue_ratio > 0.8
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "A subscriber reads too slowly on {{ or $labels.host $labels.instance }}"
          description: "It loses events once its queue is full. tracectl list-streams shows who it is."

      - alert: TracerdMetricWaiting
        expr: tracerd_metric_state{state="waiting"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The metric {{ $labels.metric }} cannot begin on {{ or $labels.host $labels.instance }}"
          description: "tracectl list-metrics gives the cause."

      - alert: TracerdMetricIncomplete
        expr: rate(tracerd_metric_lost_total[5m]) > 0 or rate(tracerd_metric_uncovered_seconds_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The metric {{ $labels.metric }} counts too little on {{ or $labels.host $labels.instance }}"
          description: "Hits are lost, or its probes are not armed all the time."

      - alert: TracerdMetricOverflowing
        expr: rate(tracerd_metric_overflow_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The metric {{ $labels.metric }} has no room for new keys on {{ or $labels.host $labels.instance }}"
          description: "Group by something with fewer values, or raise its limit on keys."

      - alert: TracerdMetricNameClash
        expr: tracerd_metric_name_clash == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Series of the metric {{ $labels.metric }} are left out on {{ or $labels.host $labels.instance }}"
          description: "Another metric has series of the same name. Rename one of them."

      - alert: TracerdExportLosing
        expr: rate(tracerd_otlp_lost_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "OTLP {{ $labels.signal }} from {{ $labels.instance }} are lost ({{ $labels.reason }})"
          description: "The log of tracectl serve has the collector's answer."
