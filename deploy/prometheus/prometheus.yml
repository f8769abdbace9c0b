# An example of scraping Shamal. docs/metrics.md lists the series.
global:
  scrape_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  # Every nimbus gives the same series, so name one, or the load balancer in front of them.
  - job_name: shamal
    static_configs:
      - targets: ["localhost:7627"]
    # A tenant's token from `shamal token create --role viewer`, or the operator's for the whole cluster.
    authorization:
      credentials_file: shamal.token
    # If nimbus has a certificate:
    # scheme: https
    # tls_config: {ca_file: ca.pem}
    sample_limit: 500000

  # One topology, task by task. The rules read only the job above, so nothing is counted twice.
  # - job_name: shamal-tasks
  #   params: {topology: [wordcount], detail: [task]}
  #   static_configs:
  #     - targets: ["localhost:7627"]
  #   authorization:
  #     credentials_file: shamal.token
