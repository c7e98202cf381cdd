"""An order to take access away reaches every device that answers, and says what is left."""
import json

import pytest

from hall import ALONE, M0, N0
from lab import faults
from lab.cloud import PARKED
from lab.layout import NORTH_PORTS
from scene import A0, A1, A2, B0, HIGH, LOW, STATE, port

EMOJI = "<TEMPLATE><NOTE>&#x1F600;</NOTE></TEMPLATE>"
ENABLED, OFFLINE = 0, 2


def suspend(lab, name="alice"):
    lab.afterwards.callback(restore, lab, name)
    return lab.onefabric("tenant", "suspend", name, check=False)


def restore(lab, name):
    for node in lab.one.xml("documentpool.info", -2, -1, -1, 7100):
        if node.findtext("NAME") == name:
            lab.one.call("document.update", int(node.findtext("ID")),
                         'ONEFABRIC_STATE="active"\nONEFABRIC_PENDING="NO"', 1)


def tenant(lab, name="alice"):
    return next(row for row in json.loads(lab.onefabric("tenant", "list", "--json").stdout)["tenants"]
                if row["name"] == name)


def set_offline(lab, name):
    number = lab.cloud.host_ids[name]
    lab.one.call("host.status", number, OFFLINE)
    lab.undo.callback(lab.refresh_monitoring, number)
    lab.undo.callback(lab.one.call, "host.status", number, ENABLED)


def spoil(lab, vm):
    lab.one.as_user("alice").call("vm.update", vm, EMOJI, 1)
    lab.undo.callback(lab.one.call, "vm.update", vm, 'NOTE="plain"', 1)


@pytest.mark.live
@pytest.mark.in_process("sync/test_orders.c")
def test_suspend_parks_whatever_oned_can_say_of_the_vm(lab):
    spoilt, _ = lab.boot("alice", rails=[A0]), lab.boot("alice", rails=[B0])
    lab.boot("bob", rails=[A1])
    lab.settle()
    spoil(lab, spoilt)
    set_offline(lab, "gpu02")
    lab.onefabric("maintenance", "start", "--leaf", "192.0.2.21", check=False)
    lab.undo.callback(lab.onefabric, "maintenance", "end", "--leaf", "192.0.2.21")
    result = suspend(lab)
    lab.assert_fabric(bob=[A1])
    assert result.returncode == 0 and "its ports are parked" in result.stdout, result.stderr


@pytest.mark.live
@pytest.mark.in_process("sync/test_orders.c")
def test_a_dead_leaf_is_named_and_sync_finishes_the_suspension(lab):
    lab.boot("alice", rails=[A0, A1])
    lab.settle()
    with lab.scope():
        lab.leaf02.node.stop("sshd")
        lab.undo.callback(lab.leaf02.start_sshd)
        result = suspend(lab)
        assert result.returncode == 1 and port(A1) in result.stderr and "parked" not in result.stdout
        lab.assert_fabric(alice=[A1])
        assert (tenant(lab)["state"], tenant(lab)["degraded"]) == ("suspended", True)
    assert lab.report("sync")[1][port(A1)]["change"] == "done"
    lab.assert_fabric()
    assert not tenant(lab)["degraded"]


@pytest.mark.in_process("sync/test_orders.c")
def test_suspend_goes_by_what_the_leaf_shows(lab):
    lab.boot("alice", rails=[A0])
    lab.boot("alice", rails=[B0])
    lab.settle()
    opened = {"vrf": "spx10100", "link": {"state": {"down": None, "up": {}}}}
    lab.leaf01.edit({"interface": {A2.port: opened, "swp20": {"vrf": "spx10100"}}})
    lab.set_mode(lab.gpu02, "observe")
    result = suspend(lab)
    assert result.returncode == 1 and "swp20 is not parked" in result.stderr
    assert f"{port(B0)} of gpu02 is not parked (its host does not enforce;" in result.stderr
    lab.assert_fabric(alice=[B0])
    lab.set_mode(lab.gpu02, "enforce")
    lab.leaf01.edit({"interface": {"swp20": None}})
    lab.onefabric("sync")
    lab.assert_fabric()


@pytest.mark.live
@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_an_owner_of_two_suspended_tenants_boots_no_gpus(lab, hall):
    for name in ("first", "second"):
        hall.create(name, "--user", "erin", "--planes", "ew")
    hall.tenant("suspend", "first")
    lab.boot("erin", LOW, vnet="second")
    assert "tenant first is suspended" in lab.refused("erin", HIGH, vnet="first")
    hall.tenant("suspend", "second")
    assert "is suspended" in lab.refused("erin", LOW, host="gpu02", vnet="")


@pytest.mark.in_process("sync/test_orders.c")
def test_a_release_is_not_rolled_back(lab, hall):
    hall.use("opensm")
    hall.wire(M0, north=["metal01"])
    hall.create("erin")
    hall.tenant("assign", "erin", "--host", "metal01")
    with lab.scope():
        lab.leaf01.node.stop("sshd")
        lab.undo.callback(lab.leaf01.start_sshd)
        result = hall.tenant("release", "erin", "--host", "metal01", check=False)
        assert result.returncode == 3 and "could not be checked" in result.stderr
        assert hall.tables(M0) == [ALONE] and hall.tenants()["erin"]["assignments"] == 0
        again = hall.tenant("release", "erin", "--host", "metal01", check=False)
        assert again.returncode == 3 and "the order stands" in again.stderr
    lab.onefabric("sync")
    lab.onefabric("verify")
    assert "was not assigned that" in hall.tenant("release", "erin", "--host", "metal01").stdout


@pytest.mark.in_process("sync/test_orders.c")
def test_damaged_grants_keep_nothing_attached_and_cut_nobody(lab):
    gone, kept = lab.boot("alice", LOW, [A0]), lab.boot("alice", rails=[A1], vnet="")
    lab.boot("bob", rails=[A2])
    lab.settle()
    lab.one.call("vm.chown", kept, lab.one.find("user", "bob"), -1)
    path = lab.gpu01.node.path(f"{STATE}/grants.json")
    cut = path.read_text()[:40]
    path.write_text(cut)
    lab.act(gone, "terminate-hard", "DONE")
    lab.settle()
    lab.assert_fabric(alice=[A1], bob=[A2])
    path.write_text(cut)
    assert lab.report("verify")[1]["grants"]["verdict"] == "drift"
    assert lab.report("sync", "--yes")[1]["grants"]["change"] == "done"
    assert json.loads(path.read_text())["grants"][A2.address]["tenant"] == "bob"
    lab.assert_fabric(alice=[A1], bob=[A2])
    path.write_text(cut)
    assert suspend(lab).returncode == 0
    lab.assert_fabric(bob=[A2])


@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_a_host_whose_program_is_broken_still_loses_its_ports(lab):
    lab.boot("alice", rails=[A0])
    lab.settle()
    lab.replace(lab.gpu01.node, "/var/tmp/one/onefabric/host", "#!/bin/sh\nexit 1\n")
    assert suspend(lab).returncode == 0
    assert lab.cloud.ports()[A0] == PARKED


@pytest.mark.in_process("sync/test_orders.c")
def test_tenant_show_and_delete_do_not_take_unknown_for_empty(lab):
    lab.boot("alice", rails=[A0], vnet="")
    lab.settle()
    faults.turn_on("frontend", "error", "one.host.info")
    result = lab.onefabric("tenant", "show", "alice", "--json", check=False)
    assert result.returncode == 3 and json.loads(result.stdout)["unknown"][0]["host"] == "gpu01"
    assert lab.onefabric("tenant", "delete", "alice", check=False).returncode == 3
    assert tenant(lab)["state"] == "active"


@pytest.mark.parametrize("state", ["RUNNING", "HOTPLUG_NIC"])
@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_a_port_in_a_vrf_of_the_operators_is_not_parked(lab, state):
    vm = lab.boot("alice", rails=[A0])
    lab.settle()
    lab.one.server.lab.enter(vm, state)
    lab.leaf01.edit({"vrf": {"ops": {}}, "interface": {A0.port: {"vrf": "ops"}}})
    result = suspend(lab)
    assert result.returncode == 1 and f"{port(A0)} of gpu01 is not parked" in result.stderr
    status, findings = lab.report("verify")
    assert (status, findings[port(A0)]["verdict"]) == (1, "leak")


@pytest.mark.in_process("sync/test_orders.c")
def test_a_server_in_a_vlan_of_the_operators_is_not_parked(lab, hall):
    hall.wire(north=["metal01"])
    hall.create("erin", "--planes", "ns")
    hall.tenant("assign", "erin", "--host", "metal01")
    name = NORTH_PORTS["metal01"][1]
    lab.leaf01.edit({"bridge": {"domain": {"br_default": {"vlan": {"30": {}}}}},
                     "interface": {name: {"bridge": {"domain": {"br_default": {"access": 30}}}}}})
    result = hall.tenant("suspend", "erin", check=False)
    assert result.returncode == 1 and f"{name} of metal01 is not parked" in result.stderr
    assert lab.report("verify", "--tenant", "erin")[1][f"192.0.2.21 {name}"]["verdict"] == "leak"


@pytest.mark.in_process("sync/test_orders.c")
def test_the_ports_of_a_deleted_host_are_unknown_until_it_is_released(lab, hall):
    hall.use("opensm")
    hall.wire(M0, N0)
    hall.create("erin", "--planes", "ib")
    hall.tenant("assign", "erin", "--host", "metal01", "--host", "metal02")
    gone = [lab.one.find("host", name) for name in ("metal01", "metal02")]
    for number in gone:
        lab.one.call("host.delete", number)
    status, findings = lab.report("verify", "--tenant", "erin")
    assert (status, findings[f"host {gone[1]} of erin"]["verdict"]) == (3, "unknown")
    result = hall.tenant("suspend", "erin", check=False)
    assert result.returncode == 1 and f"host {gone[0]} was deleted" in result.stderr
    assert "not checked" in hall.tenant("release", "erin", *(f"--host={number}" for number in gone)).stdout
    assert hall.tenants()["erin"]["assignments"] == 0


@pytest.mark.parametrize("selection", [["--leaf", "192.0.2.22"], ["--host", "gpu01"]])
@pytest.mark.in_process("sync/test_orders.c")
def test_a_port_whose_wiring_was_removed_is_not_parked(lab, selection):
    vm = lab.boot("alice", rails=[A1])
    lab.settle()
    lab.frontend.write("/tmp/wiring.csv", lab.onefabric("wiring", "export").stdout)
    lab.afterwards.callback(lab.onefabric, "wiring", "import", "/tmp/wiring.csv")
    lab.onefabric("wiring", "remove", *selection, "--yes", "--force")
    assert lab.report("verify", "--tenant", "alice")[1][A1.address]["verdict"] == "refused"
    result = suspend(lab)
    assert result.returncode == 1 and f"VM {vm} keeps {A1.address} of gpu01" in result.stderr


@pytest.mark.in_process("sync/test_orders.c")
def test_the_new_owner_of_a_running_vm_hears_of_it_and_so_does_who_resumes_the_old(lab):
    vm = lab.boot("alice", rails=[A0])
    lab.settle()
    lab.one.call("vm.chown", vm, lab.one.find("user", "bob"), -1)
    assert lab.report("verify", "--tenant", "bob")[1][A0.address]["verdict"] == "refused"
    result = suspend(lab, "bob")
    assert result.returncode == 1 and f"VM {vm} keeps {A0.address} of gpu01" in result.stderr
    assert suspend(lab).returncode == 0
    lab.assert_fabric()
    lab.onefabric("tenant", "resume", "bob")
    lab.one.call("vm.chown", vm, lab.one.find("user", "alice"), -1)
    vnet = lab.one.find("vn", "alice-ns")
    lab.one.call("vn.update", vnet, 'SPX_VNI="10200"', 1)
    lab.undo.callback(lab.one.call, "vn.update", vnet, 'SPX_VNI="10100"', 1)
    result = lab.onefabric("tenant", "resume", "alice")
    assert "not every VM has its ports back" in result.stdout and f"{A0.address} of VM {vm}" in result.stderr
    lab.assert_fabric()
