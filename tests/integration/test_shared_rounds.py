"""Hooks that wait for the same leaves share a round, and one's trouble stays its own."""
import os
import signal

import pytest

from hall import G0, H0, member
from lab import faults
from lab.node import wait_for
from scene import A0, A1, B0, B1, LOW, STATE, port

QUEUES = "/var/lib/one/onefabric/queue1"


@pytest.fixture(autouse=True)
def on_the_frontend(lab):
    lab.run_on = "frontend"
    lab.configure("")
    lab.without_state_hooks()
    lab.frontend.run("rm", "-rf", QUEUES)


def notes(lab):
    return list(lab.frontend.path(QUEUES).glob("*/*.note"))


def together(lab, act):
    """Has the two hooks that 'act' causes find the queue busy."""
    [lock] = lab.frontend.path(QUEUES).glob("*/lock")
    lab.frontend.start("holder", "flock", "--no-fork", lock, "sleep", 600)
    try:
        wait_for(lambda: lab.frontend.run("flock", "-n", lock, "true", check=False).returncode, "the lock")
        result = act()
        wait_for(lambda: len(notes(lab)) == 2, "two hooks to wait")
    finally:
        lab.frontend.stop("holder")
    return result


def launch_both(lab):
    """A first VM only makes the queue."""
    lab.act(lab.boot("alice", rails=[A0, A1]), "terminate-hard", "DONE")
    return lambda: [lab.launch("alice", LOW, [A0, A1]), lab.launch("bob", LOW, [B0, B1])]


def outcomes(lab, vms):
    return [lab.one.wait(vm, "RUNNING", "BOOT_FAILURE") for vm in vms]


def test_two_hosts_share_one_apply_to_start_and_one_to_stop(lab):
    launch = launch_both(lab)
    applies = lab.applies()
    vms = together(lab, launch)
    assert outcomes(lab, vms) == ["RUNNING"] * 2 and lab.applies() == [count + 1 for count in applies]
    lab.assert_fabric(gpu01=[1], gpu02=[1], alice=[A0, A1], bob=[B0, B1])
    assert [[rail.port in lab.log(vm) for rail in (A0, B0)] for vm in vms] == [[True, False], [False, True]]

    together(lab, lambda: [lab.one.call("vm.action", "poweroff", vm) for vm in vms])
    assert [lab.one.wait(vm, "POWEROFF") for vm in vms] and lab.applies() == [count + 2 for count in applies]
    lab.assert_fabric()
    records = [record for record in lab.audit(lab.frontend) if record["device"] == port(B1)]
    assert [(record["actor"], record["vm"]) for record in records[-2:]] == [
        ("hook:start@frontend", vms[1]), ("hook:stop@frontend", vms[1])]
    assert not list(lab.frontend.path(QUEUES).glob("*/*.note*"))


@pytest.mark.in_process("sync/test_rounds.c")
def test_a_refused_vm_is_undone_and_the_other_starts(lab):
    launch = launch_both(lab)
    lab.leaf02.edit({"vrf": {"red": {"table": "auto"}}, "interface": {B1.port: {"ip": {"vrf": "red"}}}})
    vms = together(lab, launch)
    assert outcomes(lab, vms) == ["RUNNING", "BOOT_FAILURE"] and "VRF red" in lab.told(vms[1])
    lab.leaf02.edit({"interface": {B1.port: {"ip": {"vrf": "spxpark"}}}})
    lab.assert_fabric(gpu01=[1], alice=[A0, A1])
    assert [record["vm"] for record in lab.audit(lab.frontend) if record["action"] == "refusal"] == [vms[1]]


@pytest.mark.in_process("sync/test_rounds.c")
def test_a_change_that_the_leaf_rejects_fails_only_its_own_vm(lab):
    launch = launch_both(lab)
    faults.turn_on("leaf02", "invalid-vrf", "spx10200")
    vms = together(lab, launch)
    assert outcomes(lab, vms) == ["RUNNING", "BOOT_FAILURE"] and "invalid" in lab.told(vms[1])
    lab.assert_fabric(gpu01=[1], alice=[A0, A1])


@pytest.mark.in_process("sync/test_rounds.c")
def test_a_locked_host_does_not_hold_up_the_other(lab):
    launch = launch_both(lab)
    lab.gpu02.node.run("install", "-d", "-o", "oneadmin", STATE)
    lab.gpu02.node.start("holder", "flock", "--no-fork", f"{STATE}/lock", "sleep", 600, user="oneadmin")
    vms = together(lab, launch)
    assert outcomes(lab, vms[:1]) == ["RUNNING"] and lab.one.state(vms[1]) == "BOOT"
    lab.gpu02.node.stop("holder")
    assert outcomes(lab, vms[1:]) == ["RUNNING"]
    lab.assert_fabric(gpu01=[1], gpu02=[1], alice=[A0, A1], bob=[B0, B1])


def test_a_frozen_hook_loses_its_locks_and_its_login_while_a_live_one_keeps_them(lab):
    def is_free(node, lock, user, seconds):
        return node.run("flock", "-w", seconds, lock, "true", user=user, check=False).returncode == 0

    def launch_into_apply(user, rail, leaf):
        faults.turn_on(leaf.name, "apply-delay", 600)
        vm = lab.launch(user, rails=[rail])
        wait_for(lambda: leaf.state()["busy"], "the apply")
        return vm

    live = launch_into_apply("bob", B1, lab.leaf02)
    known = notes(lab)
    frozen = launch_into_apply("alice", A0, lab.leaf01)
    [pid] = [int(note.stem.split("-")[1]) for note in notes(lab) if note not in known]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert is_free(lab.gpu01.node, f"{STATE}/lock", "oneadmin", 90)
        assert is_free(lab.leaf01.node, "/run/lock/onefabric", "onefabric", 90)
        assert not lab.leaf01.node.run("ss", "-Htn", "state", "established", "sport", "22").stdout
        assert not is_free(lab.gpu02.node, f"{STATE}/lock", "oneadmin", 0)
        assert not is_free(lab.leaf02.node, "/run/lock/onefabric", "onefabric", 0)
    finally:
        faults.clear()
        os.kill(pid, signal.SIGCONT)
    assert outcomes(lab, [live, frozen]) == ["RUNNING"] * 2
    lab.assert_fabric(alice=[A0], bob=[B1])


@pytest.mark.slow
def test_the_other_goes_on_if_the_hook_that_runs_the_round_is_killed(lab):
    launch = launch_both(lab)
    faults.turn_on("leaf01", "apply-delay", 2)
    vms = together(lab, launch)
    wait_for(lambda: lab.leaf01.state()["busy"], "the apply")
    pids = {int(note.stem.split("-")[1]): note for note in notes(lab)}
    runner = max(pids, key=lambda pid: len(os.listdir(f"/proc/{pid}/fd")))
    os.kill(runner, signal.SIGKILL)
    assert "RUNNING" in outcomes(lab, vms)
    lab.onefabric("sync", "--yes")
    assert lab.onefabric("verify").returncode == 0 and not notes(lab)


@pytest.mark.parametrize("either", ["ufm", "opensm"])
@pytest.mark.repeats("test_two_hosts_share_one_apply_to_start_and_one_to_stop")
def test_two_hosts_share_one_write_to_the_infiniband_fabric(lab, hall, either):
    hall.use(either, "reload_command = echo reload >>/tmp/reloads; pkill -HUP -x opensm\n")
    hall.wire(G0, H0)
    own = member(hall.create("erin", "--planes", "ib"))
    lab.act(hall.boot("erin", G0), "terminate-hard", "DONE")
    master = hall.fabric.master
    log, write = (master.path("/tmp/reloads"), "reload") if either == "opensm" else (master.home / "ufm.log", "POST")
    writes = log.read_text().count(write)
    assert outcomes(lab, together(lab, lambda: [hall.launch(lab.launch, "erin", hca) for hca in (G0, H0)])) == [
        "RUNNING"] * 2
    assert hall.tables(G0, H0) == [own] * 2 and log.read_text().count(write) == writes + 1


@pytest.mark.in_process("sync/test_orders.c")
def test_logins_to_a_leaf_are_paced_across_processes(lab):
    lab.frontend.run("rm", "-rf", f"{STATE}/logins")
    lab.undo.callback(lab.frontend.run, "rm", "-rf", f"{STATE}/logins")
    lab.configure("leaf_logins_per_minute = 4\nsync_timeout = 20\n")
    results = [lab.onefabric("verify", "--host", "gpu01", check=False) for _ in range(3)]
    assert [result.returncode for result in results] == [0, 0, 3] and "too many logins" in results[2].stdout
