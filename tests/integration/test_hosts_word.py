"""What a host says counts for no other host, and what oned says must agree with the host."""
import json

import pytest

from lab import faults, layout
from lab.node import wait_for
from scene import A0, A1, B0, B1, REMOTES, port

SPARE = A1.wiring.replace(A1.port, "swp30")


def report_wiring(lab, host, text):
    """As a probe of that host's, which monitoring then writes to its template."""
    number = lab.cloud.host_ids[host]
    lab.undo.callback(lab.one.call, "host.update", number, layout.wiring(host), 1)
    lab.undo.callback(lab.refresh_monitoring, number)
    probe = f"{lab.cloud.frontend.remotes}/im/kvm-probes.d/host/system/extra"
    copy = probe.replace(lab.cloud.frontend.remotes, REMOTES)
    for node, path in [(lab.frontend, probe), (lab.cloud.hosts[host].node, copy)]:
        lab.replace(node, path, f"#!/bin/sh\ncat <<'END'\n{text}END\n")
    lab.refresh_monitoring(number)
    wait_for(lambda: len(lab.cloud.monitored(host, "SPX_NIC")) == text.count("SPX_NIC="), "the forged wiring", 90)


@pytest.mark.live
@pytest.mark.in_process("sync/test_orders.c")
def test_wiring_that_a_host_reports_does_not_count(lab, run_on):
    lab.boot("alice", rails=[A0])
    report_wiring(lab, "gpu02", A0.wiring + 'ONEFABRIC_WIRING_ID="%s"\n' % "".join(
        lab.cloud.monitored("gpu01", "ONEFABRIC_WIRING_ID")))
    vm = lab.boot("bob", rails=[B0])
    lab.assert_fabric(alice=[A0], bob=[B0])
    lab.act(vm, "poweroff", "POWEROFF")
    status, findings = lab.report("sync", "--yes")
    assert (status, findings["wiring"]["host"]) == (1, "gpu02")
    assert "same leaf port" in lab.onefabric("wiring", "approve", "--yes", check=False).stderr
    lab.assert_fabric(alice=[A0])


@pytest.mark.live
@pytest.mark.in_process("sync/test_orders.c")
def test_one_command_approves_an_edit_by_hand(lab):
    def exported():
        return lab.onefabric("wiring", "export").stdout

    before = exported()
    lab.rewire("")
    lab.one.call("host.update", lab.cloud.host_ids["gpu01"], layout.wiring("gpu01").replace(A1.wiring, SPARE), 1)
    assert exported() == before and "wiring approve" in lab.report("verify")[1]["wiring"]["detail"]
    assert "add --yes" in lab.onefabric("wiring", "approve", check=False).stderr and exported() == before
    [change] = json.loads(lab.onefabric("wiring", "approve", "--yes", "--json").stdout)["changes"]
    assert (change["device"], change["after"].split()[-1]) == (A1.address, "swp30")
    assert "swp30" in exported() and "wiring" not in lab.report("verify")[1]


@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_a_host_cannot_call_its_port_a_trunk(lab, hall):
    hall.create("erin", "--planes", "ns")
    applies = lab.applies()
    leaf, name = layout.NORTH_PORTS["gpu01"]
    lab.one.call("host.update", lab.cloud.host_ids["gpu01"], 'ONEFABRIC_NS_PORT=[SHORT_ADDRESS="0000:01:00.0",'
                 f'MODE="trunk",SPX_LEAF_IP="{layout.ADDRESSES[leaf]}",SPX_LEAF_PORT="{name}"]', 1)
    status, findings = lab.report("sync", "--yes")
    assert lab.applies() == applies
    assert (status, findings["wiring"]["host"]) == (1, "gpu01")


def test_the_gate_says_no_where_oned_describes_another_vm(lab, run_on):
    plain, other = lab.boot("alice", vnet=""), lab.boot("alice", rails=[A0], vnet="")
    lab.settle()
    copy = lab.gpu01.node.path(f"/var/lib/one/datastores/0/{other}/vm.xml").read_text()

    def gate(vm, text):
        lab.gpu01.node.write("/tmp/copy/vm.xml", text.replace(f"<ID>{other}</ID>", f"<ID>{vm}</ID>", 1))
        return lab.gpu01.node.run(f"{REMOTES}/onefabric/gate", "deploy", "/tmp/copy/deployment.0", "gpu01", vm,
                                  "gpu01", user="oneadmin", check=False)

    assert gate(other, copy).returncode == 0
    for vm, text in [(plain, copy), (other, copy.replace("<BUS><![CDATA[18]]>", "<BUS><![CDATA[19]]>")),
                     (other, copy.replace("<UID>", "<UID>9", 1))]:
        result = gate(vm, text)
        assert result.returncode == 1 and "disagree" in result.stderr


def test_a_hosts_key_writes_no_refusal_for_another_host(lab):
    lab.run_on = "frontend"
    lab.configure("")
    vm = lab.boot("bob", rails=[B1])
    lab.settle()
    for fault in (False, True):
        if fault:
            faults.turn_on("frontend", "error", "one.vm.info")
        for number, option in [(vm, "--host-name=gpu02"), (99999, "--host-id=1")]:
            assert lab.gpu01.node.run(f"{REMOTES}/onefabric/request", "start", number, option, user="oneadmin",
                                      check=False).returncode != 0
    refusals = [record for record in lab.audit(lab.frontend) if record["action"] == "refusal"]
    assert [(record["host_id"], record["host"]) for record in refusals] == [(0, None)] * 4
    faults.clear()
    forged = {**refusals[0], "host_id": 1, "host": "gpu02", "detail": "forged"}
    lab.gpu01.node.write(f"/var/log/one/onefabric-{forged['time'][:7]}.jsonl", json.dumps(forged) + "\n")
    result = lab.onefabric("log", "--from-hosts", check=False)
    assert result.returncode == 3 and "forged" not in result.stdout and port(B1) in result.stdout
