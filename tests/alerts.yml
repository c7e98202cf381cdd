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
      - {series: 'onefabric_devices_held_back', values: '0x10 1x20'}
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
          - {labels: '{alertname="OnefabricDeviceHeldBack"}', value: 1}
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
  - interval: 1m
    input_series:
      # Down under a VM, and then held down.  Its holder is also scraped from a former leader.
      - {series: 'onefabric_link_state{host="gpu01",pci_address="18",rail="0",use="running",state="down"}', values: '_x10 1x4 stale'}
      - {series: 'onefabric_link_state{host="gpu01",pci_address="18",rail="0",use="running",state="protodown"}', values: '_x15 1x60'}
      - {series: 'onefabric_link_holder{instance="a",host="gpu01",pci_address="18",tenant="alice",vm="7"}', values: '1x75'}
      - {series: 'onefabric_link_holder{instance="b",host="gpu01",pci_address="18",tenant="alice",vm="7"}', values: '1x75'}
      # Its holder is not scraped.
      - {series: 'onefabric_link_state{host="gpu02",pci_address="18",use="running",state="down"}', values: '_x10 1x65'}
      # These never fire: a guest that boots, a free port, a maintenance and a healthy link.
      - {series: 'onefabric_link_state{host="gpu03",pci_address="18",use="running",state="down"}', values: '1x8 stale'}
      - {series: 'onefabric_link_state{host="gpu03",pci_address="19",use="free",state="down"}', values: '1x75'}
      - {series: 'onefabric_link_state{host="gpu03",pci_address="1a",use="maintenance",state="protodown"}', values: '1x75'}
      - {series: 'onefabric_link_state{host="gpu03",pci_address="1b",use="running",state="ok"}', values: '1x75'}
      - {series: 'onefabric_link_holder{host="gpu03",pci_address="1b",tenant="bob",vm="8"}', values: '1x75'}
      - {series: 'onefabric_link_state{port="swp33",use="uplink",state="down"}', values: '_x10 1x65'}
      - {series: 'onefabric_link_state{port="swp2",use="free",state="flapping"}', values: '_x10 1x65'}
      - {series: 'onefabric_link_state{port="swp3",use="running",state="errors"}', values: '_x10 1x65'}
      - {series: 'onefabric_link_state{port="swp4",use="uplink",state="drops"}', values: '_x10 1x65'}
      - {series: 'onefabric_link_state{port="swp5",use="free",state="optics"}', values: '_x10 1x65'}
      - {series: 'onefabric_link_state{fabric="hall",port="6",use="free",state="unknown"}', values: '_x10 1x65'}
      - {series: 'onefabric_link_reading_ok{kind="fabric",name="hall"}', values: '1x9 0x65'}
      - {series: 'onefabric_link_reading_ok{kind="leaf",name="192.0.2.21"}', values: '1x75'}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing", alertname=~".*(Rail|Link|Uplink).*"}', eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~".*(Rail|Link|Uplink).*"})
        eval_time: 72m
        exp_samples:
          - {labels: '{alertname="OnefabricRailDead"}', value: 2}
          - {labels: '{alertname="OnefabricUplinkDead"}', value: 1}
          - {labels: '{alertname="OnefabricLinkFlapping"}', value: 2}
          - {labels: '{alertname="OnefabricLinkErrors"}', value: 2}
          - {labels: '{alertname="OnefabricLinkOptics"}', value: 1}
          - {labels: '{alertname="OnefabricLinksNotRead"}', value: 1}
          - {labels: '{alertname="OnefabricLinksUnknown"}', value: 1}
    alert_rule_test:
      - {alertname: OnefabricRailDead, eval_time: 19m, exp_alerts: []}
      - alertname: OnefabricRailDead
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, host: gpu01, pci_address: '18', rail: '0', tenant: alice, vm: '7'}
            exp_annotations: {summary: "VM 7 of tenant alice has no link on 18 (rail 0). Run 'onefabric links --host gpu01'."}
          - exp_labels: {severity: critical, host: gpu02, pci_address: '18'}
            exp_annotations: {summary: "A machine has no link on 18. Run 'onefabric links --host gpu02'."}
  - interval: 1m
    input_series:
      # Dead under two tenants.  A third only has a port there that is not in use.
      - {series: 'onefabric_link_reading_ok{kind="leaf",name="a"}', values: '0x10'}
      - {series: 'onefabric_link_state{switch="a",port="1",use="running",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_state{switch="a",port="2",use="running",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_state{switch="a",port="3",use="running",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_state{switch="a",port="4",use="free",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_holder{switch="a",port="1",tenant="bob",vm="8"}', values: '1x10'}
      - {series: 'onefabric_link_holder{switch="a",port="2",tenant="alice",vm="7"}', values: '1x10'}
      - {series: 'onefabric_link_holder{switch="a",port="3",tenant="alice",vm="7"}', values: '1x10'}
      - {series: 'onefabric_link_holder{switch="a",port="4",tenant="carol"}', values: '1x10'}
      # Its holders are not scraped.
      - {series: 'onefabric_link_reading_ok{kind="leaf",name="b"}', values: '0x10'}
      - {series: 'onefabric_link_state{switch="b",port="1",use="running",state="unknown"}', values: '1x10'}
      # These never fire: ports that are in maintenance or free, an old reading, and a leaf that answers.
      - {series: 'onefabric_link_reading_ok{kind="leaf",name="c"}', values: '0x10'}
      - {series: 'onefabric_link_state{switch="c",port="1",use="maintenance",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_state{switch="c",port="2",use="free",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_state{switch="c",port="33",use="uplink",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_reading_ok{kind="leaf",name="d"}', values: '0x10'}
      - {series: 'onefabric_link_reading_age_seconds{kind="leaf",name="d"}', values: '500+60x10'}
      - {series: 'onefabric_link_state{switch="d",port="1",use="running",state="unknown"}', values: '1x10'}
      - {series: 'onefabric_link_reading_ok{kind="leaf",name="e"}', values: '1x10'}
      - {series: 'onefabric_link_state{switch="e",port="1",use="running",state="unknown"}', values: '1x10'}
    alert_rule_test:
      - {alertname: OnefabricLeafDead, eval_time: 4m, exp_alerts: []}
      - alertname: OnefabricLeafDead
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, switch: a}
            exp_annotations:
              summary: "The leaf a does not answer, so its 3 link(s) in use may be dead. Run 'onefabric links'. Tenants: alice, bob"
          - exp_labels: {severity: critical, switch: b}
            exp_annotations: {summary: "The leaf b does not answer, so its 1 link(s) in use may be dead. Run 'onefabric links'."}
