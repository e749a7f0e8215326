list-metrics
