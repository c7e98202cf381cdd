"""An order to take access away reaches every device that answers, and says what is left."""
import json

import pytest

from hall import ALONE, M0
from lab import faults
from lab.cloud import PARKED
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
def test_a_dead_leaf_is_named_and_sync_finishes_the_suspension(lab):
    lab.boot("alice", rails=[A0, A1])
    lab.settle()
    lab.configure("connect_timeout = 4\n")
    with lab.scope():
        lab.leaf02.node.stop("sshd")
        lab.undo.callback(lab.leaf02.start_sshd)
        result = suspend(lab)
        assert result.returncode == 1 and port(A1) in result.stderr and "parked" not in result.stdout
        lab.assert_fabric(alice=[A1])
        assert (tenant(lab)["state"], tenant(lab)["degraded"]) == ("suspended", True)
    lab.onefabric("sync")
    lab.assert_fabric()
    assert not tenant(lab)["degraded"]


def test_suspend_goes_by_what_the_leaf_shows(lab):
    lab.boot("alice", rails=[A0])
    lab.boot("alice", rails=[B0])
    lab.settle()
    opened = {"vrf": "spx10100", "link": {"state": {"down": None, "up": {}}}}
    lab.leaf01.edit({"interface": {A2.port: opened, "swp20": {"vrf": "spx10100"}}})
    lab.set_mode(lab.gpu02, "observe")
    result = suspend(lab)
    assert result.returncode == 1 and "swp20 is not parked" in result.stderr
    assert f"{port(B0)} of gpu02 is not parked (its host does not enforce)" in result.stderr
    lab.assert_fabric(alice=[B0])
    lab.set_mode(lab.gpu02, "enforce")
    lab.leaf01.edit({"interface": {"swp20": None}})
    lab.onefabric("sync")
    lab.assert_fabric()


@pytest.mark.live
def test_an_owner_of_two_suspended_tenants_boots_no_gpus(lab, hall):
    for name in ("first", "second"):
        hall.create(name, "--user", "erin", "--planes", "ew")
    hall.tenant("suspend", "first")
    lab.boot("erin", LOW, vnet="second")
    assert "tenant first is suspended" in lab.refused("erin", HIGH, vnet="first")
    hall.tenant("suspend", "second")
    assert "is suspended" in lab.refused("erin", LOW, host="gpu02", vnet="")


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
    lab.onefabric("sync")
    lab.onefabric("verify")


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


def test_a_host_whose_program_is_broken_still_loses_its_ports(lab):
    lab.boot("alice", rails=[A0])
    lab.settle()
    lab.replace(lab.gpu01.node, "/var/tmp/one/onefabric/host", "#!/bin/sh\nexit 1\n")
    assert suspend(lab).returncode == 0
    assert lab.cloud.ports()[A0] == PARKED


def test_tenant_show_and_delete_do_not_take_unknown_for_empty(lab):
    lab.boot("alice", rails=[A0], vnet="")
    lab.settle()
    faults.turn_on("frontend", "error", "one.host.info")
    result = lab.onefabric("tenant", "show", "alice", "--json", check=False)
    assert result.returncode == 3 and json.loads(result.stdout)["unknown"][0]["host"] == "gpu01"
    assert lab.onefabric("tenant", "delete", "alice", check=False).returncode == 3
    assert tenant(lab)["state"] == "active"
