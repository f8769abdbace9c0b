# Example rules for the job in prometheus.yml. The thresholds are a start: set your own.
groups:
  - name: shamal-figures
    rules:
      - record: component:shamal_guest_cores:rate5m
        expr: |
          sum by (tenant, topology, component) (
            rate(shamal_busy_seconds_total{job="shamal"}[5m]) - rate(shamal_waiting_seconds_total{job="shamal"}[5m])
            and shamal_guest_memory_bytes{job="shamal"}
          )
      - record: component:shamal_complete_latency_seconds:p99
        expr: |
          histogram_quantile(0.99, sum by (tenant, topology, component, le) (rate(shamal_complete_latency_seconds_bucket{job="shamal"}[5m])))

  - name: shamal-topologies
    rules:
      - alert: ShamalTopologyDown
        expr: sum by (tenant, topology) (shamal_topology_state{job="shamal", state=~"starting|restarting|unplaced|failed"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} does not run. See: shamal status {{ $labels.topology }}"
      - alert: ShamalWorkersSilent
        expr: max by (tenant, topology) (shamal_topology_silent_workers{job="shamal"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Workers of {{ $labels.topology }} give no figures, so other alerts cannot see them."
      - alert: ShamalWorkersKeepDying
        # On one machine a worker is restarted in place. Across several, its death starts a new epoch.
        expr: |
          sum by (tenant, topology) (increase(shamal_worker_restarts_total{job="shamal"}[15m])) > 3
          or max by (tenant, topology) (changes(shamal_topology_epoch{job="shamal"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Workers of {{ $labels.topology }} keep being replaced. See: shamal logs {{ $labels.topology }}"
      - alert: ShamalDeadLetters
        expr: sum by (tenant, topology) (increase(shamal_dead_lettered_total{job="shamal"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }} has new dead letters. See: shamal dead-letters list {{ $labels.topology }}"
      - alert: ShamalMessagesFailing
        expr: |
          sum by (tenant, topology) (rate(shamal_failed_total{job="shamal", kind="spout"}[5m]))
          > 0.05 * sum by (tenant, topology) (rate(shamal_acked_total{job="shamal", kind="spout"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }} has more than one failure for 20 messages. See: shamal trace {{ $labels.topology }} --failed"
      - alert: ShamalBoltAtCapacity
        expr: max by (tenant, topology, component) (avg_over_time(shamal_capacity_ratio{job="shamal", kind="bolt"}[5m])) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} has no time to spare. See: shamal advise {{ $labels.topology }}"
      - alert: ShamalSourceFallingBehind
        expr: |
          sum by (tenant, topology, component) (shamal_source_lag{job="shamal"}) > 10000
          and sum by (tenant, topology, component) (deriv(shamal_source_lag{job="shamal"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of {{ $labels.component }} keeps growing. See: shamal advise {{ $labels.topology }}"
      - alert: ShamalWatermarkStalled
        expr: |
          min by (tenant, topology, component) (changes(shamal_watermark_timestamp_seconds{job="shamal", kind="bolt"}[10m])) == 0
          and sum by (tenant, topology, component) (rate(shamal_executed_total{job="shamal"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} takes tuples, but its event time stands still, so its windows do not close."

  - name: shamal-cluster
    rules:
      - alert: ShamalScrapeFails
        expr: up{job="shamal"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nimbus or etcd is down, or the token is no longer valid."
      - alert: ShamalTenantNearQuota
        expr: max by (tenant, resource) (shamal_tenant_used{job="shamal"} / shamal_tenant_quota{job="shamal"}) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tenant }} uses {{ $value | humanizePercentage }} of its quota of {{ $labels.resource }}."
      # The rest need the operator's token.
      - alert: ShamalNoLeader
        expr: max(shamal_cluster_has_leader{job="shamal"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No nimbus is scheduling, so nothing that dies is replaced."
      - alert: ShamalMachineGone
        # A machine that was drained first has the state down, and does not count.
        expr: |
          max by (machine) (shamal_machine_state{job="shamal", state="ready"} offset 30m) == 1
          unless max by (machine) (shamal_machine_state{job="shamal"})
          and on () max(up{job="shamal"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has left the cluster without being drained."
      - alert: ShamalMachineLowOnMemory
        expr: min by (machine) (shamal_machine_free_memory_bytes{job="shamal"} / shamal_machine_memory_bytes{job="shamal"}) < 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.machine }} has less than 5% of its memory free."
