# Scrapes one gateway, which reports for the whole service.
scrape_configs:
  - job_name: eni
    authorization:
      credentials_file: /etc/prometheus/eni-api-key
    static_configs:
      - targets: ["127.0.0.1:8030"]
