"""mode, maintenance and log."""
import json
from datetime import datetime, timezone

import pytest

from lab import faults
from lab.node import wait_for
from scene import A0, A1, A2, B0, LOW, port

LEAF = ["--leaf", "192.0.2.21"]


def output(lab, *words):
    return json.loads(lab.onefabric(*words, "--json").stdout)


def records(lab, *words):
    return output(lab, "log", *words)["records"]


def start_maintenance(lab, *place):
    lab.undo.callback(lab.onefabric, "maintenance", "end", *place)
    return output(lab, "maintenance", "start", *place, "--reason", 'new "cable" ]]> 100% \\')["affected"]


@pytest.mark.live
@pytest.mark.in_process("jobs/test_host_cases.c")
def test_observe_writes_nothing_refuses_nothing_and_logs_everything(lab, run_on):
    lab.forget_audit()
    lab.onefabric("mode", "observe", "--host", "gpu01")
    wait_for(lambda: lab.cloud.monitored("gpu01", "ONEFABRIC_MODE") == ["observe"], "monitoring")
    lab.leaf01.edit({"interface": {A2.port: {"vrf": None}}})
    applies = lab.applies()
    good, bad = lab.boot("alice", LOW, [A0]), lab.boot("oneadmin", [5, 8], [A1], vnet="")
    lab.onefabric("sync", "--yes", check=False)
    lab.settle()
    assert lab.applies() == applies and lab.gpu01.active_partitions() == []
    assert {(r["action"], r["vm"], r["result"]) for r in records(lab) if r["action"] != "mode"} == {
        ("change", good, "observed"), ("refusal", bad, "observed"), ("change", None, "observed")}
    lab.boot("bob", rails=[B0])
    lab.onefabric("mode", "enforce", "--cluster", "default")
    lab.onefabric("sync", check=False)
    lab.assert_fabric(gpu01=[1], alice=[A0], bob=[B0])


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_the_switch_works_when_nothing_else_does(lab, run_on, mode):
    lab.without_libraries(lab.gpu01)
    faults.turn_on("frontend", "dead")
    assert output(lab, "mode", mode, "--host", "gpu01")["hosts"][0]["was"] == "enforce"
    lab.boot("alice", [5, 8], [A0], as_nics=True)
    faults.clear()
    assert [host["mode"] for host in output(lab, "mode")["hosts"]] == [mode, "enforce"]
    lab.assert_fabric()


@pytest.mark.live
@pytest.mark.in_process("jobs/test_operating.c")
def test_a_port_that_an_engineer_shut_stays_shut(lab):
    vm = lab.boot("alice", rails=[A0, A1])
    lab.boot("bob", rails=[A2])
    place = [*LEAF, "--port", A0.port.upper()]
    assert [(row["tenant"], row["vm"], row["device"]) for row in start_maintenance(lab, *place)] == [
        ("alice", vm, port(A0))]
    assert output(lab, "maintenance", "list")["maintenance"][0]["reason"] == 'new "cable" ]]> 100% \\'
    lab.leaf01.edit({"interface": {rail.port: {"link": {"state": {"up": None, "down": {}}}} for rail in (A0, A2)}})
    lab.onefabric("sync")
    lab.attach(vm, 'NIC=[NETWORK="alice-ew"]')
    assert [lab.cloud.ports()[rail].split()[-1] for rail in (A0, A2)] == ["down", "up"]
    status, findings = lab.report("verify")
    assert (status, findings[port(A0)]["verdict"]) == (0, "maintenance")
    lab.onefabric("maintenance", "end", *place)
    lab.onefabric("sync")
    lab.assert_fabric(alice=[A0, A1], bob=[A2])


@pytest.mark.parametrize("place", [LEAF, ["--host", "gpu01"]], ids=["leaf", "host"])
@pytest.mark.in_process("jobs/test_operating.c")
def test_in_maintenance_access_still_goes_but_none_comes(lab, place):
    vm = lab.boot("alice", LOW, [A0])
    lab.settle()
    assert {row["tenant"] for row in start_maintenance(lab, *place)} == {"alice"}
    lab.gpu01.in_service_vm("rm /fm/active/1")
    lab.onefabric("sync")
    assert lab.gpu01.active_partitions() == ([1] if place is LEAF else [])
    assert "is in maintenance" in lab.refused("bob", rails=[A2])
    lab.act(vm, "poweroff", "POWEROFF")
    lab.assert_fabric()


@pytest.mark.in_process("jobs/test_operating.c")
def test_the_log_filters_and_tells_who_had_a_port(lab, run_on):
    def now():
        return datetime.now(timezone.utc).isoformat()

    def holder(time):
        return [(r["vm"], r["tenant"], r["after"].split()[0])
                for r in records(lab, "--device", port(A0), "--at", time)]

    lab.without_state_hooks()
    times = [now()]
    for user, vnet in [("alice", ""), ("alice", None), ("bob", None)]:
        vm = lab.boot(user, rails=[A0], vnet=vnet)
        times.append(now())
        lab.act(vm, "terminate-hard", "DONE")
    first, second, third = lab.vms
    assert [holder(time) for time in (*times, now())] == [
        [], [(first, "alice", "spx10100")], [(second, "alice", "spx10100")], [(third, "bob", "spx10200")],
        [(third, "bob", "parked")]]
    actor = f"hook:stop@{'gpu01' if lab.run_on == 'host' else 'frontend'}"
    for words, vms in [(["--vm", second], [second] * 2), (["--tenant", "bob"], [third] * 2),
                       (["--result", "kept"], [second]), (["--after", "parked"], [second, third]),
                       (["--before", "parked"], [first, third]), (["--actor", actor], [second, third]),
                       (["--since", times[1], "--until", times[2]], [second]),
                       (["--action", "refusal"], []), (["--host", "gpu02"], [])]:
        assert [record["vm"] for record in records(lab, "--device", "18:00.0", *words)] == vms, words
    logs = json.loads(lab.onefabric("log", "--check", "--from-hosts", "--json").stdout)["logs"]
    assert [log["machine"] for log in logs if log["records"] and log["log"] == "onefabric"][-1] == actor.split("@")[1]


@pytest.mark.in_process("jobs/test_operating.c")
def test_a_damaged_line_is_reported_in_its_month(lab):
    lab.frontend.write("/var/log/one/onefabric-2001-01.jsonl", '{"time": "2001-01-0', owner="oneadmin")
    result = lab.onefabric("log", check=False)
    assert result.returncode == 3 and "1 line(s)" in result.stderr
    lab.onefabric("activate", 1, "--host", 0)
    later = lab.onefabric("log", "--csv", "--since", "2002-01-01").stdout
    assert later.splitlines()[1].split(",")[1:3] == ["oneadmin@frontend", "change"]
