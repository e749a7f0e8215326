# Scrapes `tracectl serve`. Use it as it is, or copy the job into your own configuration.

rule_files:
  - tracerd.rules.yml

scrape_configs:
  - job_name: tracerd
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:7480"]
    # Beyond loopback, serve needs its token unless it has --public-metrics:
    # authorization:
    #   credentials_file: /etc/prometheus/tracerd.token
    # With --tls-cert:
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/tracerd-ca.crt
