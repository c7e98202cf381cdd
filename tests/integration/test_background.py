"""The background sync, health, several daemons, and many readers."""
import json
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from client import V1
from hall import ALONE, M0, M1, N0, member
from lab import faults
from lab.node import sh, wait_for
from lab.sandbox import CHECKOUT
from scene import A0, B0, port

READS = ["/health", "/hosts", "/tenants", "/tenants/alice", "/findings", "/operations", "/status", "/log", "/wiring"]


@pytest.fixture
def site(hall):
    hall.use("ufm", "auth = token\nbreaker_time = 1\n")
    hall.wire(M0, M1, N0, north=["metal01"])
    hall.own = member(hall.create("erin"))
    return hall


def tokens(site):
    return [token["access_token"] for token in site.fabric.ufm("GET", "/app/tokens")]


def unwell(health):
    return {item["name"]: item["status"] for item in health["components"] if item["status"] != "ok"}


def metrics(api):
    text = api.ask("GET", "/metrics").text
    sh("promtool", "check", "metrics", stdin=text)
    return {name: int(value) for name, value in re.findall(r"(?m)^onefabric_(\S+) (\d+)$", text)}


def plant_drift(lab, site):
    lab.leaf01.edit({"interface": {B0.port: {"vrf": "spx10100", "link": {"state": {"down": None, "up": {}}}}}})
    site.by_hand({site.own[0] & 0x7fff: [M1], 0x70: [N0]})


@pytest.mark.in_process("server/background.c")
def test_drift_on_a_leaf_and_in_ufm_is_repaired_by_the_next_round(lab, site, serve):
    site.tenant("assign", "erin", "--host", "metal01", "--device", M0.address)
    lab.boot("alice", rails=[A0])
    site.use("ufm", "auth = token\ntoken_max_age = 8\n")
    api = serve("sync_interval = 15\nmax_removal_percent = 100")
    first = api.wait_for_verify()["isolation"]["time"]
    # No repair is to come between the steps of the planting.
    with lab.scope():
        api.process.send_signal(signal.SIGSTOP)
        lab.undo.callback(api.process.send_signal, signal.SIGCONT)
        old_tokens = tokens(site)
        plant_drift(lab, site)
    wait_for(lambda: metrics(api)['repairs_total{verdict="leak"}'] == 2, "the repairs")
    repaired = api.get("/health")["isolation"]["time"]
    health = api.wait_for_health(lambda health: health["isolation"]["time"] != repaired and health["status"] == "ok",
                                 "the next round")
    assert health["isolation"]["status"] == "isolated"
    assert site.tables(M0, M1, N0) == [site.own, ALONE, member(0x70)]
    lab.assert_fabric(alice=[A0])
    assert metrics(api)['repairs_total{verdict="leak"}'] == 2
    assert len(tokens(site)) == 1 and tokens(site) != old_tokens
    records = api.get(f"/log?actor=onefabricd@frontend&since={first}")["records"]
    logged = [(record["action"], record["device"]) for record in records]
    for device in port(B0), f"{M1.guid:#018x}":
        assert logged.index(("leak", device)) < logged.index(("change", device))
    assert sorted(entry for entry in logged if entry[0] != "leak") == [
        ("change", f"{M1.guid:#018x}"), ("change", port(B0)),
        ("foreign", f"{N0.guid:#018x}"), ("foreign", "hall pkey 0x0070")]
    assert {pool["name"]: pool["used"] for pool in health["pools"]} == {
        "vni_pool": 1, "pkey_pool": 2, "vlan_pool": 1, "l2vni_pool": 1}
    assert api.get("/reports") == {"days": [first[:10]]} and api.get(f"/reports/{first[:10]}")["time"] == first


@pytest.mark.in_process("server/background.c")
def test_drift_can_be_only_reported_and_what_is_away_is_degraded(lab, site, serve):
    lab.boot("alice", rails=[A0])
    lab.settle()
    plant_drift(lab, site)
    applies = lab.applies()
    api = serve("sync_interval = 1\nbackground_sync = report")
    health = api.wait_for_verify()
    assert (health["status"], health["isolation"]["status"]) == ("fault", "not isolated")
    assert metrics(api)['findings{verdict="leak"}'] == 2 and len(api.get("/reports")["days"]) == 1

    faults.turn_on("ufm", "unavailable")
    with lab.scope():
        lab.take_away(lab.leaf01.node)
        health = api.wait_for_health(lambda health: unwell(health) == {"hall": "degraded", "192.0.2.21": "degraded"}
                                     and not health["isolation"]["findings"]["leak"], "the outage to show")
        assert (health["status"], health["isolation"]["status"]) == ("degraded", "not proved")
        assert metrics(api)['component_up{kind="fabric",name="hall"}'] == 0
        faults.clear()
    api.wait_for_health(lambda health: health["isolation"]["findings"]["leak"] == 2, "the leaks to show again")
    assert lab.applies() == applies and site.tables(M1) == [site.own]
    assert [record["device"] for record in lab.audit(lab.frontend) if record["action"] == "drift"].count(port(B0)) == 1


def test_a_dead_fabric_manager_and_a_full_pool_show_and_alert(lab, serve):
    lab.undo.callback(lab.refresh_monitoring, 1)
    lab.undo.callback(lab.gpu02.in_service_vm, "rm -f /fm/fault")
    lab.gpu02.in_service_vm("echo down >/fm/fault")
    lab.refresh_monitoring(1)
    api = serve("vni_pool = 10100-10100\nsync_interval = 3600")
    api.wait_for_health(lambda health: health["isolation"]["time"] and unwell(health) == {
        "gpu02": "fault", "vni_pool": "degraded"}, "the fault")
    found = metrics(api)
    assert [found[f'fabric_manager_up{{host="{name}"}}'] for name in ("gpu01", "gpu02")] == [1, 0]
    wait_for(lambda: metrics(api).get('links{state="parked"}'), "the links")
    sh("promtool", "check", "metrics", stdin=api.ask("GET", "/metrics/tenants").text)
    sh("promtool", "test", "rules", CHECKOUT / "tests/alerts.yml")


def test_the_dashboards_queries_are_promql(tmp_path):
    """server/links.c checks that the daemon exports what they and the alerts ask for."""
    panels = json.loads((CHECKOUT / "share/dashboard.json").read_text())["panels"]
    rules = [{"record": f"panel{panel['id']}", "expr": target["expr"]}
             for panel in panels for target in panel.get("targets", [])]
    assert len(rules) > 20
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    sh("promtool", "check", "rules", tmp_path / "rules.yml")


@pytest.mark.in_process("server/operations.c")
def test_an_operation_outlives_the_leaders_daemon_and_is_applied_once(lab, site, serve):
    lab.onefabric("sync")
    faults.turn_on("frontend", "term", 7)
    faults.turn_on("frontend", "leader", 0)
    daemons = [serve(number=number) for number in range(3)]
    daemons[0].wait_for_verify()
    assert [daemon.get("/health")["leader"] for daemon in daemons] == [True, False, False]
    applies, records = lab.applies()[0], len(lab.audit(lab.frontend))

    faults.turn_on("leaf01", "apply-delay", 600)
    wish = {"host": ["metal01"]}
    with ThreadPoolExecutor() as pool:
        ids = set(pool.map(lambda daemon: daemon.post("/tenants/erin/assign", wish, Prefer="respond-async",
                                                      Idempotency_Key="k")["id"], daemons))
    [first] = ids
    second = daemons[2].post("/tenants/erin/assign", {"host": ["metal02"]}, Prefer="respond-async")["id"]
    wait_for(lambda: lab.leaf01.state()["busy"] and site.tables(M0) == [site.own], "the change to be half made")
    lab.frontend.stop(daemons[0].name)
    faults.turn_off("leaf01", "apply-delay")
    wait_for(lambda: not lab.leaf01.state()["busy"], "the apply to end")
    # Time for the followers to take it over, which they must not.
    time.sleep(3)
    assert [daemons[1].get(f"/operations/{number}")["status"] for number in (first, second)] == ["RUNNING", "PENDING"]
    assert site.tenants()["erin"]["degraded"] and site.tables(N0) == [ALONE]

    faults.turn_on("frontend", "term", 8)
    faults.turn_on("frontend", "leader", 1)
    wait_for(lambda: daemons[2].get(f"/operations/{second}")["completed"], "the new leader's daemon")
    assert [(item["id"], item["status"], item["attempts"]) for item in daemons[2].get("/operations")["operations"]] == [
        (second, "SUCCESS", 1), (first, "SUCCESS", 2)]
    assert site.tables(M0, M1, N0) == [site.own] * 3 and not daemons[2].get("/tenants/erin")["degraded"]
    assert lab.applies()[0] == applies + 1
    changes = Counter(record["device"] for record in lab.audit(lab.frontend)[records:] if record["action"] == "change")
    assert set(changes.values()) == {1}
    assert daemons[1].wait_for_verify()["isolation"]["status"] == "isolated"


def read_during_changes(lab, api, clients, seconds):
    """The statuses of the replies, oned's calls a second, and the daemon's memory in kB each second."""
    stop, who = threading.Event(), api.sign_in()

    def read(number):
        statuses, connection = Counter(), api.connect()
        while not stop.is_set():
            connection.request("GET", V1 + READS[(number + statuses.total()) % len(READS)], headers=who)
            reply = connection.getresponse()
            json.loads(reply.read())
            statuses[reply.status] += 1
            time.sleep(0.01)
        return statuses

    def change():
        statuses = Counter()
        while not stop.wait(1):
            statuses[api.ask("POST", f"{V1}/tenants/erin/{['assign', 'release'][statuses.total() % 2]}",
                             {"host": ["metal02"]}).status] += 1
        return statuses

    calls, memory = lab.one.server.lab.calls(), []
    with ThreadPoolExecutor(clients + 1) as pool:
        jobs = [pool.submit(change), *(pool.submit(read, number) for number in range(clients))]
        for _ in range(seconds):
            time.sleep(1)
            memory.append(int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{api.process.pid}/status").read_text())[1]))
        calls = lab.one.server.lab.calls() - calls
        stop.set()
    assert jobs[0].result().total() > 1
    return sum((job.result() for job in jobs), Counter()), calls / seconds, memory


@pytest.mark.static
@pytest.mark.timed
@pytest.mark.parametrize("seconds", [8, pytest.param(60, marks=pytest.mark.slow)])
def test_64_readers_cost_oned_no_more_than_8(lab, site, serve, seconds):
    api = serve("")
    api.wait_for_verify()
    (few, few_calls, _), (many, many_calls, memory) = (read_during_changes(lab, api, n, seconds) for n in (8, 64))
    print(f"Replies: {few.total()}, {many.total()}. Calls/s: {few_calls:.1f}, {many_calls:.1f}. kB: {memory}")
    assert set(few + many) == {200} and many.total() > few.total()
    assert many_calls <= 1.5 * few_calls
    assert memory[-1] <= 1.25 * memory[seconds // 2]
