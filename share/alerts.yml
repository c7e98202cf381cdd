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
      - alert: OnefabricDeviceHeldBack
        expr: onefabric_devices_held_back > 0
        labels: {severity: warning}
        annotations:
          summary: A device could not be cleaned after its last tenant, and no other gets it. 'onefabric status' says why.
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
  - name: onefabric-links
    rules:
      # The tenant and the VM are from /metrics/tenants.  Without that, the alert fires unnamed.
      # A VM with many GPUs runs for minutes before its guest brings the NICs up.
      - alert: OnefabricRailDead
        expr: |
          max without (state, use) (onefabric_link_state{state=~"down|protodown", use="running"})
            * on (host, pci_address) group_left (tenant, vm) topk by (host, pci_address) (1, onefabric_link_holder)
          or on (host, pci_address)
          max without (state, use) (onefabric_link_state{state=~"down|protodown", use="running"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.vm }}VM {{ . }}{{ else }}A machine{{ end }}
            {{- with $labels.tenant }} of tenant {{ . }}{{ end }} has no link on {{ $labels.pci_address }}
            {{- with $labels.rail }} (rail {{ . }}){{ end }}. Run 'onefabric links --host {{ $labels.host }}'.
      # A reading that has only grown old, as while oned is away, still has an age.
      - alert: OnefabricLeafDead
        expr: |
          count by (switch) (max by (switch, port) (onefabric_link_state{state="unknown", use="running"}))
          and on (switch) label_replace(
            onefabric_link_reading_ok{kind="leaf"} == 0 unless onefabric_link_reading_age_seconds,
            "switch", "$1", "name", "(.*)")
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            The leaf {{ $labels.switch }} does not answer, so its {{ $value }} link(s) in use may be dead. Run 'onefabric links'.
            {{- range $i, $each := printf "count by (tenant) (onefabric_link_holder{switch=%q, tenant!=''}
            and on (switch, port) onefabric_link_state{use='running'})" $labels.switch | query | sortByLabel "tenant" }}
            {{- if $i }},{{ else }} Tenants:{{ end }} {{ $each.Labels.tenant }}{{ end }}
      - alert: OnefabricUplinkDead
        expr: max without (state, use) (onefabric_link_state{state=~"down|protodown", use="uplink"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The uplink {{ $labels.switch }} {{ $labels.port }} is dead. Run 'onefabric links'.
      - alert: OnefabricLinkFlapping
        expr: max without (state, use) (onefabric_link_state{state=~"flapping|protodown", use!="maintenance"})
        labels: {severity: warning}
        annotations:
          summary: The link at {{ $labels.switch }} {{ $labels.port }} flaps, or its switch holds it down. Run 'onefabric links'.
      - alert: OnefabricLinkErrors
        expr: max without (state, use) (onefabric_link_state{state=~"errors|drops", use!="maintenance"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The link at {{ $labels.switch }} {{ $labels.port }} damages or drops packets. Run 'onefabric links'.
      - alert: OnefabricLinkOptics
        expr: max without (state, use) (onefabric_link_state{state="optics", use!="maintenance"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The module at {{ $labels.switch }} {{ $labels.port }} is missing or outside its thresholds. Run 'onefabric links'.
      - alert: OnefabricLinksNotRead
        expr: onefabric_link_reading_ok == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Links are not watched, for trouble with the {{ $labels.kind }} {{ $labels.name }}. Run 'onefabric links'.
      - alert: OnefabricLinksUnknown
        expr: sum by (fabric) (onefabric_link_state{state="unknown", use!="maintenance"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The health of {{ $value }} link(s) of {{ $labels.fabric }} is unknown. 'onefabric links' says why.
