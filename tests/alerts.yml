# For 'promtool test rules'.  Each rule fires on its cause and not before.
rule_files: [../share/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'onefabric_findings{verdict="leak"}', values: '0x10 1x20'}
      - {series: 'onefabric_findings{verdict="missing"}', values: '0x10 2x20'}
      - {series: 'onefabric_findings{verdict="foreign"}', values: '3x30'}
      - {series: 'onefabric_repairs_total{verdict="leak"}', values: '4x10 5x20'}
      - {series: 'onefabric_refusals_total{cause="fabric"}', values: '0x10 1x20'}
      - {series: 'onefabric_refusals_total{cause="tenant"}', values: '7x30'}
      - {series: 'onefabric_refused_vms', values: '0x10 1x20'}
      - {series: 'onefabric_fabric_manager_up{host="gpu01"}', values: '1x10 0x20'}
      - {series: 'onefabric_host_enforcing{host="gpu01"}', values: '1x10 0x20'}
      - {series: 'onefabric_hosts_not_covered', values: '0x10 1x20'}
      - {series: 'onefabric_pool_used{pool="vlan_pool"}', values: '89x10 90x20'}
      - {series: 'onefabric_pool_size{pool="vlan_pool"}', values: '100x30'}
      - {series: 'onefabric_component_up{kind="leaf",name="192.0.2.21"}', values: '1x10 0x20'}
      - {series: 'onefabric_component_up{kind="host",name="gpu01"}', values: '1x10 0x20'}
      - {series: 'onefabric_isolation_proved', values: '1x10 0x20'}
      - {series: 'onefabric_verify_timestamp_seconds', values: '1x10 stale'}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="OnefabricLeak"}', value: 1}
          - {labels: '{alertname="OnefabricLeakClosed"}', value: 1}
          - {labels: '{alertname="OnefabricDrift"}', value: 1}
          - {labels: '{alertname="OnefabricFabricManagerDead"}', value: 1}
          - {labels: '{alertname="OnefabricBootRefused"}', value: 1}
          - {labels: '{alertname="OnefabricNotEnforcing"}', value: 1}
          - {labels: '{alertname="OnefabricNotCovered"}', value: 1}
          - {labels: '{alertname="OnefabricPoolRunningOut"}', value: 1}
          - {labels: '{alertname="OnefabricComponentAway"}', value: 1}
          - {labels: '{alertname="OnefabricNotVerified"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"Onefabric(BootRefused|VmStuck|HostFault|NotProved)"})
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="OnefabricVmStuck"}', value: 1}
          - {labels: '{alertname="OnefabricHostFault"}', value: 1}
          - {labels: '{alertname="OnefabricNotProved"}', value: 1}
