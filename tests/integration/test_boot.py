"""The main job: a VM has its partition and its VRF exactly while it runs."""
import pytest

from lab import faults, layout
from lab.cloud import VNIS
from lab.node import wait_for
from scene import A0, A1, A2, B0, B1, HIGH, LOW, port, typed_by_tenant

pytestmark = pytest.mark.live


@pytest.mark.parametrize("as_nics", [False, True], ids=["plain PCI", "TYPE=NIC"])
@pytest.mark.qemu
@pytest.mark.repeats("test_a_vm_is_attached_exactly_while_it_runs", keep=["TYPE=NIC"])
def test_a_vm_is_attached_exactly_while_it_runs(lab, as_nics):
    lab.without_state_hooks()
    vm = lab.boot("alice", HIGH, [A0, A1], as_nics=as_nics)
    lab.assert_fabric(gpu01=[2], alice=[A0, A1])
    lab.wait_to_reach(vm, A0, A1.nic_ip)
    for stop, state in [("poweroff", "POWEROFF"), ("undeploy", "UNDEPLOYED")]:
        lab.act(vm, stop, state)
        lab.assert_fabric()
        lab.act(vm, "resume", "RUNNING")
        lab.assert_fabric(gpu01=[2], alice=[A0, A1])
    lab.act(vm, "terminate", "DONE")
    lab.assert_fabric()
    assert [leaf.state()["applied"] for leaf in lab.parked] == list(lab.parked.values())


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_gpu_vm_without_any_nic_needs_no_tenant(lab):
    vm = lab.boot("oneadmin", HIGH, vnet="")
    lab.assert_fabric(gpu01=[2])
    for stop, state in [("poweroff", "POWEROFF"), ("undeploy", "UNDEPLOYED"), ("terminate", "DONE")]:
        lab.act(vm, stop, state)
        lab.settle()
        lab.assert_fabric()
        if state != "DONE":
            lab.act(vm, "resume", "RUNNING")
            lab.assert_fabric(gpu01=[2])


def test_the_next_tenant_never_sees_the_network_of_a_guest_that_shut_itself_down(lab):
    lab.without_state_hooks()
    peer = lab.boot("alice", rails=[B0])
    assert lab.reaches(peer, B0, B0.gateway)
    faults.turn_on("gpu01", "first-command", f"{typed_by_tenant(A0)}ping -c1 -W0.5 -I {A0.nic_ip} {B0.nic_ip}")
    first = lab.boot("alice", LOW, [A0])
    assert faults.get("gpu01", f"first-command.one-{first}") == "passed"
    lab.gpu01.virsh("shutdown", f"one-{first}")
    lab.one.wait(first, "POWEROFF")
    lab.act(first, "terminate", "DONE")
    lab.assert_fabric(gpu01=[1], alice=[A0, B0])

    second = lab.boot("bob", [1, 3], [A0])
    assert faults.get("gpu01", f"first-command.one-{second}") == "failed"
    lab.assert_fabric(gpu01=[3], alice=[B0], bob=[A0])
    assert lab.reaches(second, A0, A0.gateway)
    assert not lab.reaches(second, A0, B0.nic_ip)
    assert not lab.reaches(peer, B0, A0.nic_ip)


def test_the_underlay_answers_only_a_port_that_someone_put_there(lab):
    vm = lab.boot("alice", rails=[A0])
    lab.settle()
    assert not lab.reaches(vm, A0, layout.vtep("leaf01"))
    lab.leaf01.edit({"interface": {A0.port: {"vrf": "default"}}})
    assert lab.reaches(vm, A0, layout.vtep("leaf01"))
    assert lab.report("verify")[1][port(A0)]["verdict"] == "leak"
    lab.onefabric("sync")
    assert not lab.reaches(vm, A0, layout.vtep("leaf01"))


def test_eight_rails_cost_each_leaf_one_apply_and_the_leaves_work_side_by_side(lab):
    before = lab.applies()
    for leaf in layout.LEAVES:
        faults.turn_on(leaf, "apply-delay", 60)
    vm = lab.launch("alice", LOW, layout.rails_of("gpu01"))
    wait_for(lambda: all(leaf.state()["busy"] for leaf in lab.parked), "both leaves to be applying")
    faults.clear()
    lab.one.wait(vm, "RUNNING")
    lab.settle()
    lab.assert_fabric(gpu01=[1], alice=layout.rails_of("gpu01"))
    lab.onefabric("sync")
    assert lab.applies() == [count + 1 for count in before]


@pytest.mark.repeats("test_two_hosts_share_one_apply_to_start_and_one_to_stop",
                     "test_random_life_cycles_under_faults_keep_the_promise")
def test_vms_that_boot_together_lose_nothing_to_each_other(lab):
    rails = {tenant: [rail for rail in layout.RAILS if rail.number // 2 == index]
             for index, tenant in enumerate(VNIS)}
    vms = [lab.launch(tenant, [rail.number + 1], [rail]) for tenant in VNIS for rail in rails[tenant]]
    for vm in vms:
        lab.one.wait(vm, "RUNNING")
    lab.assert_fabric(gpu01=[7, 8, 9, 10], gpu02=[7, 8, 9, 10], **rails)
    lab.await_fresh_reports()
    for vm in vms:
        lab.one.wait(vm, "RUNNING")
        lab.one.call("vm.action", "terminate-hard", vm)
    lab.settle()
    lab.assert_fabric()


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_vrf_stays_until_its_last_port_goes(lab):
    first, second = lab.boot("alice", rails=[A0]), lab.boot("alice", rails=[A2])
    lab.act(first, "terminate", "DONE")
    assert lab.reaches(second, A2, A2.gateway)
    lab.act(second, "terminate", "DONE")
    assert "spx10100" not in lab.leaf01.state()["applied"]["vrf"]


@pytest.mark.in_process("sync/test_hooks.c")
def test_each_change_and_refusal_has_an_audit_record(lab):
    lab.without_state_hooks()
    vm = lab.boot("bob", LOW, [B1])
    lab.act(vm, "poweroff", "POWEROFF")
    lab.refused("bob", [5, 6, 7], host="gpu02")
    records = lab.audit(lab.gpu02.node)
    attached = f"spx10200 {B1.gateway}/31 up"
    assert [(r["vm"], r["tenant"], r["before"], r["after"], r["result"]) for r in records
            if r["device"] == port(B1)] == [(vm, "bob", "parked", attached, "done"),
                                            (vm, "bob", attached, "parked", "done")]
    assert [r["after"] for r in records if r["device"] == "partition 1"] == ["active", "inactive"]
    assert [(r["vm"], r["device"]) for r in records if r["action"] == "refusal"] == [
        (vm + 1, "GPUs 5 6 7")]
