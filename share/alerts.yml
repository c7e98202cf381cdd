# Alert rules for Prometheus.  Add this file to rule_files, and scrape /metrics on each front-end.
groups:
  - name: onefabric
    rules:
      - alert: OnefabricLeak
        expr: onefabric_findings{verdict="leak"} > 0
        labels: {severity: critical}
        annotations:
          summary: A device gives access that nobody granted. Run 'onefabric verify'.
      - alert: OnefabricLeakClosed
        expr: increase(onefabric_repairs_total{verdict="leak"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The background sync has closed a leak. 'onefabric log' shows which.
      - alert: OnefabricDrift
        expr: sum without (verdict) (onefabric_findings{verdict=~"drift|missing|refused"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Devices differ from what OpenNebula grants. Run 'onefabric verify'.
      - alert: OnefabricFabricManagerDead
        expr: onefabric_fabric_manager_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: New VMs on {{ $labels.host }} get no NVLink. Run 'onefabric doctor'.
      - alert: OnefabricBootRefused
        expr: increase(onefabric_refusals_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A boot was refused for the cause {{ $labels.cause }}. 'onefabric status' shows the VMs that still wait.
      - alert: OnefabricVmStuck
        expr: onefabric_refused_vms > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A VM holds devices and cannot boot. 'onefabric status' names it, and 'onefabric why' explains it.
      - alert: OnefabricNotEnforcing
        expr: onefabric_host_enforcing == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: VMs start on {{ $labels.host }} without being isolated. See 'onefabric mode'.
      - alert: OnefabricNotCovered
        expr: onefabric_hosts_not_covered > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some hosts are not checked in full. 'onefabric verify' names them.
      - alert: OnefabricPoolRunningOut
        expr: onefabric_pool_used / onefabric_pool_size >= 0.9
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.pool }} is nearly used up. Widen it in onefabric.conf.'
      - alert: OnefabricComponentAway
        expr: onefabric_component_up{kind=~"leaf|fabric|oned|sync"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} {{ $labels.name }} is not well. The console says why.
      - alert: OnefabricHostFault
        expr: onefabric_component_up{kind="host"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The host {{ $labels.name }} is not well. 'onefabric status' says why.
      - alert: OnefabricNotProved
        expr: onefabric_isolation_proved == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Isolation has not been proved for 15 minutes. Run 'onefabric verify'.
      - alert: OnefabricNotVerified
        expr: absent(onefabric_verify_timestamp_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No daemon is verifying isolation. See that onefabricd runs on the leader.
