"""run_on = frontend: what a host holds, what it can ask for, and elections."""
import json

import pytest

from lab import faults
from lab.daemon import Daemon
from lab.layout import ROOT
from lab.node import sh, wait_for
from lab.opennebula import PASSWORD
from lab.sandbox import STAGE
from scene import A0, A1, B0, LOW, STATE, port


@pytest.fixture(autouse=True)
def on_the_frontend(lab):
    lab.run_on = "frontend"
    lab.configure("")


def ssh(lab, command):
    return lab.gpu01.node.run("ssh", "-i", "/etc/one/onefabric/frontend_key", "-o",
                              "UserKnownHostsFile=/etc/one/onefabric/frontend_known_hosts", "--", "frontend", command,
                              user="oneadmin", check=False)


@pytest.mark.live
def test_no_host_holds_a_leaf_key_or_a_token(lab):
    lab.forget_audit()
    lab.boot("alice", LOW, [A0, A1])
    lab.assert_fabric(gpu01=[1], alice=[A0, A1])
    secrets = ["-e", PASSWORD, "-e", (ROOT / "leaf_key").read_text().splitlines()[3]]
    places = ["/etc/one", "/var/lib/one", "/var/tmp", "/var/log"]
    assert lab.gpu01.node.run("grep", "-rlF", *secrets, *places, check=False).stdout == ""
    assert lab.frontend.run("grep", "-rlF", *secrets, "/var/lib/one/.one").stdout
    assert lab.audit(lab.gpu01.node) == [] and len(lab.audit(lab.frontend)) == 3
    assert "xmlrpc" not in sh("readelf", "-d", STAGE / "usr/libexec/onefabric/host/request").stdout


@pytest.mark.live
def test_a_hosts_key_can_only_ask_for_a_sync_of_that_host(lab):
    vm = lab.boot("alice", rails=[B0])
    for command in (f"stop {vm} --host-name=gpu02", f"start {vm} --host-id=1"):
        result = ssh(lab, command)
        assert result.returncode == 1 and "cannot ask for another host" in result.stderr
    for command in ("id", "", f"start {vm} --host-id=0; id", "--for-host 1"):
        result = ssh(lab, command)
        assert (result.returncode, result.stdout) == (2, "")
    assert ssh(lab, f"start {vm} --host-id=0").returncode == 1
    lab.assert_fabric(alice=[B0])


@pytest.mark.in_process("sync/test_orders.c")
def test_a_hosts_own_record_cannot_move_a_port_to_another_tenant(lab):
    vm = lab.boot("bob", rails=[A0], vnet="")
    lab.settle()
    lab.gpu01.node.write(f"{STATE}/grants.json", json.dumps({"format": 1, "grants": {
        A0.address: {"vm": vm, "vni": 10100, "tenant": "alice"}}}), owner="oneadmin")
    assert lab.onefabric("sync", "--yes", check=False).returncode == 1
    lab.assert_fabric(bob=[A0])


def test_the_daemon_takes_the_hooks_work_and_a_boot_outlives_it(lab):
    lab.configure("sync_interval = 3600\nbackground_sync = report\n")
    daemon = Daemon(lab.cloud.frontend)
    daemon.start_for_hooks()
    lab.undo.callback(lab.frontend.stop, daemon.name)
    lab.boot("bob", rails=[B0], vnet="")
    wait_for(lambda: "served hook:start@" in daemon.log and "served hook:state@" in daemon.log, "both hooks")

    faults.turn_on("leaf01", "apply-delay", 600)
    vm = lab.launch("alice", LOW, [A0], vnet="")
    wait_for(lambda: lab.leaf01.state()["busy"], "the apply")
    daemon.process.kill()
    faults.turn_off("leaf01", "apply-delay")
    assert lab.one.wait(vm, "RUNNING", "BOOT_FAILURE") == "RUNNING"
    lab.assert_fabric(gpu01=[1], alice=[A0], bob=[B0])


def test_a_boot_that_fails_for_want_of_oned_is_on_record(lab):
    faults.turn_on("frontend", "dead")
    lab.refused("alice", LOW, vnet="")
    assert [(r["action"], r["vm"], r["result"]) for r in lab.audit(lab.frontend)] == [
        ("refusal", lab.vms[0], "unknown")]


def test_a_dead_front_end_and_a_follower_are_passed_over(lab):
    lab.configure("frontends = gpu02, 192.0.2.10, frontend\n")
    faults.turn_on("frontend", "term", 7)
    faults.turn_on("frontend", "follower", "once")
    lab.boot("alice", LOW, [A0], vnet="")
    assert not faults.get("frontend", "follower")
    lab.assert_fabric(gpu01=[1], alice=[A0])


@pytest.mark.parametrize("fault, phrase", [("follower", "is not the leader"), ("cut-off", "most of its zone")])
@pytest.mark.in_process("sync/test_rounds.c", "one/test_calls.c", keep=["cut-off"])
def test_without_a_leader_the_boot_is_refused_and_nothing_changes(lab, fault, phrase):
    lab.configure("election_timeout = 2\n")
    faults.turn_on("frontend", "term", 7)
    faults.turn_on("frontend", fault)
    applies = lab.applies()
    assert phrase in lab.refused("alice", LOW, [A0])
    assert lab.onefabric("sync", check=False).returncode == 3 and lab.applies() == applies
    lab.boot("alice")
    lab.assert_fabric()


@pytest.mark.parametrize("wins", [True, False], ids=["elected again", "deposed"])
@pytest.mark.in_process("sync/test_rounds.c", keep=["deposed"])
def test_an_election_while_a_boot_waits_for_a_leaf(lab, wins):
    lab.configure("election_timeout = 1\n" if not wins else "")
    lab.without_state_hooks()
    faults.turn_on("frontend", "term", 7)
    lab.leaf02.node.start("holder", "flock", "--no-fork", "/run/lock/onefabric", "sleep", 600, user="onefabric")
    applies = lab.applies()[1]
    vm = lab.launch("alice", LOW, [A0, A1], vnet="")
    wait_for(lambda: lab.cloud.ports()[A0].startswith("spx10100") and not lab.leaf01.state()["busy"], "one leaf")
    faults.turn_on("frontend", *(["term", 8] if wins else ["follower"]))
    lab.leaf02.node.stop("holder")
    assert lab.one.wait(vm, "RUNNING", "BOOT_FAILURE") == ("RUNNING" if wins else "BOOT_FAILURE")
    lab.assert_fabric(gpu01=[1] * wins, alice=[A0, A1] * wins)
    assert lab.applies()[1] == applies + wins
    assert [record["result"] for record in lab.audit(lab.frontend) if record["device"] == port(A1)] == (
        ["failed", "done"] if wins else ["failed"])
