"""The daemon says no more than it knows, and passes on all that a command has said."""
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest

from client import V1
from lab import faults
from lab.layout import Rail
from lab.node import wait_for
from scene import B0

OPERATION = 7104


@pytest.mark.in_process("server/routes.c")
def test_a_partial_report_has_its_warning_and_its_exit_status(lab, serve):
    api = serve()
    api.wait_for_verify()
    whole = api.ask("GET", V1 + "/log?csv=true")
    assert (whole.headers["Onefabric-Exit-Status"], whole.headers["Onefabric-Warning"]) == ("0", None)
    lab.take_away(lab.gpu02.node)
    typed = lab.onefabric("log", "--from-hosts", "--csv", check=False)
    for form in "&csv=true", "":
        partial = api.ask("GET", V1 + "/log?from_hosts=true" + form)
        assert partial.headers["Onefabric-Exit-Status"] == str(typed.returncode) != "0"
        assert "gpu02" in unquote(partial.headers["Onefabric-Warning"])


def test_a_follower_that_lags_accepts_an_idempotency_key(lab, serve):
    faults.turn_on("frontend", "term", 7)
    faults.turn_on("frontend", "leader", 0)
    faults.turn_on("frontend", "lag", max(int(node.findtext("ID"))
                                          for node in lab.one.xml("documentpool.info", -2, -1, -1, 7100)))
    follower = serve(number=1)
    replies = [follower.ask("POST", V1 + "/sync", {}, Prefer="respond-async", Idempotency_Key="k") for _ in range(2)]
    assert [reply.status for reply in replies] == [202, 202] and replies[0].json["id"] == replies[1].json["id"]

    # Another request with that key is never told of the first one's success.
    with ThreadPoolExecutor() as pool:
        rival = pool.submit(follower.ask, "POST", V1 + "/tenants/bob/suspend", Idempotency_Key="k")
        wait_for(lambda: len(lab.one.xml("documentpool.info", -2, -1, -1, OPERATION)) == 3, "the third request")
        faults.turn_off("frontend", "lag")
    assert rival.result().status == 409 and "another request" in rival.result().json["error"]
    serve(number=0)
    wait_for(lambda: not len(lab.one.xml("documentpool.info", -2, -1, -1, OPERATION)), "the leader to finish", 60)
    # The follower may answer from what it read a moment ago.
    wait_for(lambda: any(item.get("completed") for item in follower.get("/operations")["operations"]),
             "the follower to see the end")
    assert [(item["type"], item["exit"]) for item in follower.get("/operations")["operations"]] == [("SYNC", 0)]


@pytest.mark.in_process("server/background.c")
def test_a_host_that_is_offline_is_not_called_well(lab, serve):
    lab.boot("alice", rails=[B0])
    lab.boot("bob", rails=[Rail("gpu02", 2)])
    lab.undo.callback(lab.refresh_monitoring, 1)
    lab.one.call("host.status", 1, 2)
    lab.leaf01.edit({"interface": {B0.port: {"vrf": "spx10200"}}})
    api = serve("background_sync = report\nsync_interval = 3600")
    health = api.wait_for_verify()
    assert health["status"] == "fault" and health["isolation"]["status"] == "not isolated"
    assert [item["status"] for item in health["components"] if item["name"] == "gpu02"] == ["degraded"]
    metrics = api.ask("GET", "/metrics").text
    assert "onefabric_isolation_proved 0" in metrics and 'component_up{kind="host",name="gpu02"} 0' in metrics
    assert api.get("/reports/" + api.get("/reports")["days"][0])["status"] == "fault"
    assert api.ask("GET", "/fabrics/ethernet/available_servers").json == {"availableGPUs": ["gpu01"]}


@pytest.mark.in_process("server/background.c")
def test_a_daemon_that_cannot_ask_who_leads_is_not_well(lab, serve):
    api = serve("sync_interval = 1")
    api.wait_for_verify()
    faults.turn_on("frontend", "error", "one.zone.raftstatus")
    health = api.wait_for_health(lambda health: not health["leader"], "the failure to show")
    assert (health["status"], health["isolation"]["status"]) == ("degraded", "not proved")


@pytest.mark.in_process("server/operations.c")
def test_a_suspend_that_leaves_a_port_up_is_a_failure(lab, serve):
    lab.boot("alice", rails=[B0])
    api = serve()
    api.wait_for_verify()
    lab.undo.callback(lab.onefabric, "tenant", "resume", "alice")
    lab.take_away(lab.leaf01.node)
    reply = api.ask("POST", V1 + "/tenants/alice/suspend")
    assert (reply.status, reply.json["exit"]) in [(409, 1), (503, 3)] and reply.json["status"] == "FAILURE"
    assert "192.0.2.21" in reply.json["error"] + json.dumps(reply.json["result"])
    assert [api.get("/tenants/alice")[key] for key in ("state", "degraded")] == ["suspended", True]
