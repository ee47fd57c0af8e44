global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: matinee
    static_configs:
      - targets: ["node1:9090", "node2:9090"]
