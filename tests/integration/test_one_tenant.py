"""No change of owner, group, NIC or device gives a VM two tenants."""
import json

import pytest

from hall import G0, ALONE
from scene import A0, A1, LOW, STATE, port

pytestmark = pytest.mark.live


def give(lab, vm, user):
    lab.one.call("vm.chown", vm, lab.one.find("user", user), lab.one.find("group", user))


def networks(lab, vm):
    return [node.text for node in lab.one.info("vm", vm).findall("TEMPLATE/NIC/NETWORK")]


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_vm_that_changed_hands_gets_no_rail_and_no_nic_of_its_new_owner(lab, run_on):
    vm = lab.boot("alice", rails=[A0], vnet="alice-ew")
    lab.settle()
    give(lab, vm, "bob")
    lab.attach_rail(vm, A1, "bob-ew")
    lab.assert_fabric(alice=[A0])
    assert lab.rails_of(vm) == [A0] and "a VM has one tenant" in lab.log(vm)
    lab.attach(vm, 'NIC=[NETWORK="bob-ns"]')
    lab.attach(vm, 'NIC=[NETWORK="bob-ew"]')
    assert networks(lab, vm) == ["alice-ew", "bob-ew"]
    lab.act(vm, "poweroff", "POWEROFF")
    lab.act(vm, "resume", "RUNNING")
    lab.attach_rail(vm, A1, "bob-ew")
    lab.assert_fabric(bob=[A0, A1])


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_vm_whose_port_is_not_on_record_gets_no_nic(lab):
    vm = lab.boot("alice", rails=[A0], vnet="alice-ew")
    lab.settle()
    give(lab, vm, "bob")
    lab.gpu01.node.path(f"{STATE}/grants.json").unlink()
    lab.attach(vm, 'NIC=[NETWORK="bob-ns"]')
    assert networks(lab, vm) == ["alice-ew"] and "is not on record" in lab.log(vm)


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_rail_that_passes_no_hook_stays_parked(lab):
    vm = lab.boot("alice", rails=[A0], vnet="")
    lab.settle()
    give(lab, vm, "bob")
    lab.attach_rail(vm, A1)
    assert lab.rails_of(vm) == [A0, A1]
    assert lab.report("sync", "--yes")[0] == 1
    lab.assert_fabric(alice=[A0])


@pytest.mark.in_process("sync/test_orders.c")
def test_a_vm_that_is_in_two_tenants_already_is_a_leak_that_sync_ends(lab):
    vm = lab.boot("alice", rails=[A0, A1], vnet="")
    lab.settle()
    give(lab, vm, "bob")
    path = lab.gpu01.node.path(f"{STATE}/grants.json")
    stored = json.loads(path.read_text())
    stored["grants"][A1.address] |= {"tenant": "bob", "vni": 10200}
    path.write_text(json.dumps(stored))
    status, findings = lab.report("verify", "--tenant", "alice")
    assert (status, findings[port(A0)]["verdict"]) == (1, "leak")
    lab.onefabric("sync", "--yes", check=False)
    lab.assert_fabric(bob=[A1])


@pytest.mark.in_process("sync/test_hooks.c")
def test_planes_cannot_be_mixed(lab, hall):
    hall.use("ufm")
    hall.wire(G0)
    hall.create("erin", "--planes", "ew,ib")
    hall.create("frank", "--planes", "ib,ns")
    shared = f'NETWORK_ID="{lab.one.find("vn", "bob-ew")}"'
    vm = lab.boot("erin", rails=[A0], vnet="", extra=f"NIC=[{shared}]\n")
    lab.settle()
    give(lab, vm, "frank")
    lab.attach(vm, f'PCI=[TYPE="NIC",SHORT_ADDRESS="{G0.address}",{shared}]')
    lab.onefabric("sync", "--yes", check=False)
    assert hall.tables(G0) == [ALONE]
    alices = f'NIC=[NETWORK_ID="{lab.one.find("vn", "alice-ns")}"]\n'
    assert "a VM has one tenant" in lab.refused("bob", LOW, extra=alices)


def test_a_vm_with_a_port_gets_no_nic_that_cannot_be_checked(lab):
    vm = lab.boot("alice", vnet="alice-ew")
    lab.attach_rail(vm, A0)
    lab.without_libraries(lab.gpu01)
    lab.attach(vm, 'NIC=[NETWORK="alice-ns"]')
    assert networks(lab, vm) == ["alice-ew"]
    lab.assert_fabric(alice=[A0])
