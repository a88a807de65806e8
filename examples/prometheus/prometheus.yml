# Scrapes nodes whose configuration has metrics = "HOST:9464".
rule_files: [alerts.yml]

scrape_configs:
  - job_name: accelnode
    scrape_interval: 15s
    static_configs:
      - targets: ["node1:9464", "node2:9464", "node3:9464"]
    # For the series of each user and job, see docs/metrics.md:
    # authorization:
    #   credentials_file: /etc/prometheus/accelnode.tag
