"""verify says "Isolated" only of what it has read, and a tenant is told nothing of a device."""
import pytest

from lab import faults, layout
from scene import A0, A2, B0, port
from test_taking_away import set_offline


def move_to_bob(lab, rail):
    lab.leaf01.edit({"interface": {rail.port: {"vrf": "spx10200"}}})


@pytest.mark.in_process("sync/test_orders.c")
def test_an_offline_host_is_looked_at(lab):
    lab.boot("alice", rails=[B0])
    lab.boot("bob", rails=[A0])
    lab.settle()
    set_offline(lab, "gpu02")
    move_to_bob(lab, B0)
    status, findings = lab.report("verify")
    assert (status, findings.get(port(B0), {}).get("verdict")) == (1, "leak")
    with lab.scope():
        lab.replace(lab.gpu02.node, "/var/tmp/one/onefabric/host", None)
        assert lab.report("verify")[1][port(B0)]["verdict"] == "leak"
    lab.onefabric("sync", "--yes")
    lab.assert_fabric(alice=[B0], bob=[A0])
    assert "Not looked at, or not in full: gpu02." in lab.onefabric("verify", "--host", "gpu01").stdout


@pytest.mark.in_process("sync/test_orders.c")
def test_a_vm_between_states_can_leak(lab):
    vm = lab.boot("alice", rails=[A0])
    lab.boot("bob", rails=[A2])
    lab.settle()
    lab.one.server.lab.enter(vm, "HOTPLUG_NIC")
    status, findings = lab.report("verify")
    assert (status, findings[port(A0)]["verdict"]) == (0, "busy")
    move_to_bob(lab, A0)
    for selection in ([], ["--tenant", "bob"]):
        status, findings = lab.report("verify", *selection)
        assert (status, findings[port(A0)]["verdict"]) == (1, "leak")


@pytest.mark.in_process("sync/test_orders.c")
def test_routes_that_another_tenant_imports_concern_their_owner(lab):
    lab.boot("alice", rails=[A0])
    lab.boot("bob", rails=[A2])
    lab.settle()
    lab.leaf01.edit({"vrf": {"spx10200": {"router": {"bgp": {"route-import": {
        "from-evpn": {"route-target": {"ANY:10100": {}}}}}}}}})
    assert lab.report("verify", "--tenant", "alice")[0] == 1


@pytest.mark.in_process("sync/test_orders.c")
def test_sync_does_not_deny_what_it_has_changed(lab):
    lab.boot("alice", rails=[A0])
    lab.boot("bob", rails=[A2])
    lab.settle()
    move_to_bob(lab, A0)
    document = next(int(node.findtext("ID")) for node in lab.one.xml("documentpool.info", -2, -1, -1, 7100)
                    if node.findtext("NAME") == "bob")
    lab.one.call("document.update", document, 'ONEFABRIC_PENDING="YES"', 1)
    result = lab.onefabric("sync", check=False)
    assert "tenant bob" in result.stdout and "vrf spx10100" in result.stdout
    assert "2 change(s) made" in result.stdout and "max_removal_percent" in result.stderr
    assert "nothing was changed" not in result.stderr


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_tenant_sees_no_address_and_no_reply_of_a_leaf(lab, run_on):
    good = lab.boot("alice", rails=[A0], extra='SPX_VNI="1"\n')
    lab.leaf01.edit({"vrf": {"secret": {"table": "auto"}}, "interface": {A2.port: {"vrf": "secret"}}})
    assert "VRF secret" in lab.refused("alice", rails=[A2])
    faults.turn_on("leaf01", "invalid")
    assert layout.ADDRESSES["leaf01"] in lab.refused("alice", rails=[B0])
    logs = "".join(map(lab.log, lab.vms))
    assert "secret" not in logs and layout.ADDRESSES["leaf01"] not in logs
    assert f"onefabric log --vm {good + 2}" in logs


@pytest.mark.in_process("sync/test_whole_hosts.c")
def test_the_parking_vrf_must_have_no_vni(lab):
    lab.leaf01.edit({"vrf": {"spxpark": {"evpn": {"vni": {"777": {}}}}}})
    status, findings = lab.report("verify")
    assert (status, findings["192.0.2.21 vrf spxpark"]["verdict"]) == (1, "drift")
