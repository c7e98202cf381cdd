"""verify names each kind of drift, and sync repairs what is ours without overreaching."""
import os
import pty
import subprocess

import pytest

from lab import faults, layout
from scene import A0, A1, A2, B0, B1, HIGH, LOW, port

STRAY = "192.0.2.21 swp20"
DRIFT = {
    "moved to another tenant": ({"interface": {A0.port: {"vrf": "spx10200"}}}, port(A0), "leak", True),
    "shut": ({"interface": {A0.port: {"link": {"state": {"up": None, "down": {}}}}}}, port(A0), "missing", True),
    "address gone": ({"interface": {A0.port: {"ipv4": None}}}, port(A0), "missing", True),
    "VRF crippled": ({"vrf": {"spx10100": {"router": None}}}, port(A0), "missing", True),
    "free port opened": ({"interface": {B0.port: {"vrf": "spx10100", "link": {"state": {"down": None, "up": {}}}}}},
                         port(B0), "leak", True),
    "free port unparked": ({"interface": {B0.port: {"vrf": None}}}, port(B0), "drift", True),
    "unwired port added": ({"interface": {"swp20": {"vrf": "spx10100"}}}, STRAY, "leak", False),
    "taken by the operator": ({"vrf": {"red": {"table": "auto"}}, "interface": {A0.port: {"vrf": "red"}}},
                              port(A0), "leak", False),
    "routes imported": ({"vrf": {"spx10100": {"router": {"bgp": {"route-import": {
        "from-evpn": {"route-target": {"ANY:10200": {}}}}}}}}}, port(A0), "leak", False),
    "VNI changed": ({"vrf": {"spx10100": {"evpn": {"vni": {"10100": None, "777": {}}}}}}, port(A0), "leak", False)}


@pytest.mark.in_process("sync/test_orders.c")
def test_each_kind_of_drift_on_a_leaf_is_named(lab):
    lab.boot("alice", rails=[A0])
    lab.boot("bob", rails=[A2])
    lab.settle()
    healthy = lab.leaf01.state()["applied"]
    for name, (patch, device, verdict, ours) in DRIFT.items():
        lab.leaf01.edit(patch)
        planted = lab.leaf01.state()["applied"]
        status, findings = lab.report("verify", "--tenant", "alice") if verdict != "drift" else lab.report("verify")
        assert (status, findings[device]["verdict"]) == (1, verdict), name
        assert lab.leaf01.state()["applied"] == planted, name
        assert lab.report("sync", "--yes")[0] == (0 if ours else 1), name
        after = lab.leaf01.state()["applied"]
        assert after == healthy if ours else after["interface"] == planted["interface"], name
        lab.leaf01.reset(healthy)


@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_drift_of_partitions_and_links_is_named(lab):
    vm = lab.boot("alice", LOW, [A0])
    lab.settle()
    lab.gpu01.in_service_vm("rm /fm/active/1; nv-partitioner -o 1 -p 2")
    lab.gpu01.node.run("ip", "-n", f"one-{vm}", "link", "set", A0.device, "down")
    status, findings = lab.report("verify")
    assert (status, [findings[device]["verdict"] for device in ("partition 1", "partition 2", port(A0))]) == (
        1, ["missing", "drift", "down"])
    lab.onefabric("sync")
    lab.assert_fabric(gpu01=[1], alice=[A0])
    lab.gpu01.in_service_vm("rm /fm/active/1; nv-partitioner -o 1 -p 0")
    assert lab.report("verify", "--vm", vm)[1]["partition 0"]["verdict"] == "leak"


@pytest.mark.in_process("jobs/test_operating.c")
def test_a_foreign_object_is_no_fault_and_an_unreachable_leaf_is_no_proof(lab):
    alice, _ = lab.boot("alice", LOW, [A0]), lab.boot("bob", HIGH, [A1])
    lab.leaf01.edit({"vrf": {"storage": {"table": "auto"}}})
    status, findings = lab.report("verify")
    assert (status, findings["192.0.2.21 vrf storage"]["verdict"]) == (0, "foreign")
    for selection in (["--tenant", "alice"], ["--vm", alice]):
        assert set(lab.report("verify", *selection)[1]) == {"partition 1", port(A0)}
    lab.configure("connect_timeout = 4\n")
    lab.unplug(lab.leaf02.node)
    status, findings = lab.report("verify", "--tenant", "alice")
    assert (status, findings[port(A1)]["verdict"]) == (3, "unknown")
    lab.leaf01.edit({"interface": {A0.port: {"vrf": "default"}}})
    result = lab.onefabric("verify", check=False)
    assert result.returncode == 1 and "NOT ISOLATED: 1 leak(s)" in result.stdout


@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_a_blank_leaf_is_refilled(lab):
    vm = lab.boot("alice", rails=[A0, A1])
    lab.settle()
    lab.leaf02.reset()
    applies = lab.applies()
    assert lab.onefabric("sync", "--dry-run", check=False).returncode == 1 and lab.applies() == applies
    lab.onefabric("sync")
    assert lab.applies() == [applies[0], applies[1] + 1]
    lab.assert_fabric(alice=[A0, A1])
    lab.wait_to_reach(vm, A0, A1.nic_ip)


@pytest.mark.in_process("sync/test_orders.c")
def test_a_port_that_two_hosts_are_wired_to_is_left(lab):
    lab.boot("alice", rails=[A0])
    lab.rewire(A0.wiring + B1.wiring, "gpu02")
    status, findings = lab.report("sync", "--yes", "--host", "gpu02")
    assert status == 3 and "another host is wired" in findings[A0.address]["detail"]
    lab.assert_fabric(alice=[A0])


@pytest.mark.in_process("sync/test_orders.c")
def test_when_oned_fails_sync_removes_nothing(lab):
    lab.boot("alice", LOW, [A0])
    lab.settle()
    applies = lab.applies()
    for fault, value in [("dead", "on"), ("empty-pools", "on"), ("cut-replies", "on"), ("follower", "on"), *(
            ("error", f"one.{method}") for method in
            ("hostpool.info", "host.info", "vm.info", "vn.info", "documentpool.info", "zone.raftstatus"))]:
        faults.turn_on("frontend", fault, value)
        assert lab.onefabric("sync", "--yes", check=False).returncode in (1, 3), (fault, value)
        faults.clear()
    faults.turn_on("frontend", "empty-pools", "DOCUMENT")
    assert lab.onefabric("sync", "--yes", check=False).returncode == 1
    assert lab.applies() == applies
    lab.assert_fabric(gpu01=[1], alice=[A0])


@pytest.mark.parametrize("answer", ["n", "y"])
@pytest.mark.in_process("jobs/test_operating.c", keep=["y"])
def test_sync_asks_before_it_takes_many_ports_away(lab, answer):
    lab.without_state_hooks()
    rails = layout.rails_of("gpu02")[:4]
    lab.boot("bob", rails=rails)
    for vm in (lab.boot("alice", rails=[A0], vnet=""), lab.boot("alice", rails=[A1], vnet="")):
        lab.act(vm, "terminate-hard", "DONE")
    result = lab.onefabric("sync", check=False)
    assert result.returncode == 1 and "2 of 6 attached ports" in result.stderr
    terminal, inside = pty.openpty()
    os.write(terminal, f"{answer}\n".encode())
    status = subprocess.run(lab.frontend.argv(["onefabric", "sync"], "oneadmin"), stdin=inside, stdout=inside,
                            timeout=60).returncode
    assert b"Go on? [y/N]" in os.read(terminal, 65536) and status == (answer == "n")
    lab.assert_fabric(bob=rails, alice=[A0, A1] if answer == "n" else [])
    lab.configure("max_removal_percent = 34\n")
    lab.onefabric("sync")
    lab.assert_fabric(bob=rails)
