# promtool test rules rules_test.yml
# Each case has something that is unwell beside something that is well, and lists every alert that fires.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: states and restarts
    interval: 1m
    input_series:
      - {series: 'shamal_topology_state{job="shamal", tenant="a", topology="down", state="failed"}', values: 1x30}
      - {series: 'shamal_topology_state{job="shamal", tenant="a", topology="well", state="restarting"}', values: 0x27 1x2}
      - {series: 'shamal_topology_state{job="shamal", tenant="a", topology="well", state="running"}', values: 1x27 0x2}
      - {series: 'shamal_topology_silent_workers{job="shamal", tenant="a", topology="silent"}', values: 1x30}
      - {series: 'shamal_topology_silent_workers{job="shamal", tenant="a", topology="well"}', values: 0x30}
      - {series: 'shamal_worker_restarts_total{job="shamal", tenant="a", topology="dying", worker="0"}', values: 0+1x30}
      - {series: 'shamal_worker_restarts_total{job="shamal", tenant="a", topology="well", worker="0"}', values: 7x20 0x4 1x4}
      - {series: 'shamal_topology_epoch{job="shamal", tenant="a", topology="moving"}', values: 1+1x30}
      - {series: 'shamal_topology_epoch{job="shamal", tenant="a", topology="well"}', values: 1x20 2x9}
    promql_expr_test:
      - expr: &firing sum without (alertstate, severity, tenant, job) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ShamalTopologyDown", topology="down"}', value: 1}
          - {labels: '{alertname="ShamalWorkersSilent", topology="silent"}', value: 1}
          - {labels: '{alertname="ShamalWorkersKeepDying", topology="dying"}', value: 1}
          - {labels: '{alertname="ShamalWorkersKeepDying", topology="moving"}', value: 1}
    alert_rule_test:
      - eval_time: 30m
        alertname: ShamalTopologyDown
        exp_alerts:
          - exp_labels: {severity: critical, tenant: a, topology: down}
            exp_annotations: {summary: "down does not run. See: shamal status down"}

  - name: failures, where a new epoch is no news
    interval: 1m
    input_series:
      - {series: 'shamal_dead_lettered_total{job="shamal", tenant="a", topology="bad"}', values: 0x25 1x4}
      - {series: 'shamal_dead_lettered_total{job="shamal", tenant="a", topology="well"}', values: 9x25 0x4}
      - {series: 'shamal_failed_total{job="shamal", tenant="a", topology="bad", kind="spout", cause="error"}', values: 0+10x30}
      - {series: 'shamal_acked_total{job="shamal", tenant="a", topology="bad", kind="spout"}', values: 0x30}
      - {series: 'shamal_failed_total{job="shamal", tenant="a", topology="well", kind="spout", cause="error"}', values: 0+10x25 10+10x4}
      - {series: 'shamal_acked_total{job="shamal", tenant="a", topology="well", kind="spout"}', values: 0+1000x25 1000+1000x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ShamalDeadLetters", topology="bad"}', value: 1}
          - {labels: '{alertname="ShamalMessagesFailing", topology="bad"}', value: 1}

  - name: falling behind
    interval: 1m
    input_series:
      - {series: 'shamal_capacity_ratio{job="shamal", tenant="a", topology="t", component="full", kind="bolt"}', values: 0.97x30}
      - {series: 'shamal_capacity_ratio{job="shamal", tenant="a", topology="t", component="well", kind="bolt"}', values: 0.5x30}
      - {series: 'shamal_source_lag{job="shamal", tenant="a", topology="t", component="behind"}', values: 20000+1000x30}
      - {series: 'shamal_source_lag{job="shamal", tenant="a", topology="t", component="well"}', values: 90000-1000x30}
      - {series: 'shamal_watermark_timestamp_seconds{job="shamal", tenant="a", topology="t", component="stalled", kind="bolt"}', values: 500x30}
      - {series: 'shamal_executed_total{job="shamal", tenant="a", topology="t", component="stalled"}', values: 0+10x30}
      - {series: 'shamal_watermark_timestamp_seconds{job="shamal", tenant="a", topology="t", component="idle", kind="bolt"}', values: 500x30}
      - {series: 'shamal_executed_total{job="shamal", tenant="a", topology="t", component="idle"}', values: 10x30}
      - {series: 'shamal_watermark_timestamp_seconds{job="shamal", tenant="a", topology="t", component="well", kind="bolt"}', values: 500+60x30}
      - {series: 'shamal_executed_total{job="shamal", tenant="a", topology="t", component="well"}', values: 0+10x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ShamalBoltAtCapacity", topology="t", component="full"}', value: 1}
          - {labels: '{alertname="ShamalSourceFallingBehind", topology="t", component="behind"}', value: 1}
          - {labels: '{alertname="ShamalWatermarkStalled", topology="t", component="stalled"}', value: 1}

  - name: the cluster
    interval: 1m
    input_series:
      - {series: 'up{job="shamal"}', values: 1x45 0x14}
      - {series: 'shamal_cluster_has_leader{job="shamal"}', values: 0x45 stale}
      - {series: 'shamal_tenant_used{job="shamal", tenant="a", resource="cpu_cores"}', values: 1.9x45 stale}
      - {series: 'shamal_tenant_quota{job="shamal", tenant="a", resource="cpu_cores"}', values: 2x45 stale}
      - {series: 'shamal_tenant_used{job="shamal", tenant="a", resource="workers"}', values: 50x45 stale}
      - {series: 'shamal_machine_state{job="shamal", machine="gone", state="ready"}', values: 1x30 stale}
      - {series: 'shamal_machine_state{job="shamal", machine="drained", state="ready"}', values: 1x30 0x14 stale}
      - {series: 'shamal_machine_state{job="shamal", machine="full", state="ready"}', values: 1x45 stale}
      - {series: 'shamal_machine_free_memory_bytes{job="shamal", machine="full"}', values: 1x45 stale}
      - {series: 'shamal_machine_memory_bytes{job="shamal", machine="full"}', values: 100x45 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="ShamalNoLeader"}', value: 1}
          - {labels: '{alertname="ShamalTenantNearQuota", resource="cpu_cores"}', value: 1}
          - {labels: '{alertname="ShamalMachineGone", machine="gone"}', value: 1}
          - {labels: '{alertname="ShamalMachineLowOnMemory", machine="full"}', value: 1}
      - expr: *firing
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="ShamalScrapeFails"}', value: 1}

  - name: recorded figures
    interval: 1m
    input_series:
      - {series: 'shamal_busy_seconds_total{job="shamal", component="c"}', values: 0+60x10}
      - {series: 'shamal_waiting_seconds_total{job="shamal", component="c"}', values: 0+45x10}
      - {series: 'shamal_guest_memory_bytes{job="shamal", component="c"}', values: 65536x10}
      - {series: 'shamal_busy_seconds_total{job="shamal", component="built-in"}', values: 0+60x10}
      - {series: 'shamal_waiting_seconds_total{job="shamal", component="built-in"}', values: 0x10}
      - {series: 'shamal_complete_latency_seconds_bucket{job="shamal", component="c", le="1"}', values: 0+30x10}
      - {series: 'shamal_complete_latency_seconds_bucket{job="shamal", component="c", le="+Inf"}', values: 0+60x10}
    promql_expr_test:
      - expr: component:shamal_guest_cores:rate5m
        eval_time: 10m
        exp_samples: [{labels: 'component:shamal_guest_cores:rate5m{component="c"}', value: 0.25}]
      - expr: component:shamal_complete_latency_seconds:p99
        eval_time: 10m
        exp_samples: [{labels: 'component:shamal_complete_latency_seconds:p99{component="c"}', value: 1}]
