"""The routes under /api/v1 do what the command line does."""
import csv
import json

import pytest

from client import V1
from hall import ALONE, M0, M1, N0, N1, member
from lab import faults
from lab.layout import UFM_DIRECTORY, UFM_PASSWORD
from lab.node import wait_for
from scene import A0, A1, LOW, port

MARKUP = '=1+1 <img src=x onerror="alert(1)">, \'é\''
# The query, and the same as options.
REPORTS = {"/status?host=gpu01&host=1": "status --host gpu01 --host 1",
           "/capacity?fit=1x8": "capacity --fit 1x8",
           "/partitions?host=gpu01": "list --host gpu01",
           "/audit?cluster=default": "audit --cluster default",
           "/gpumap?host=0": "gpumap --host 0",
           "/wiring": "wiring export",
           "/wiring/discover?leaf=192.0.2.21": "wiring discover --leaf 192.0.2.21",
           "/maintenance": "maintenance list",
           "/verify?tenant=alice": "verify --tenant alice",
           "/log?tenant=alice&action=change": "log --tenant alice --action change",
           "/tenants": "tenant list"}


def printed(lab, words):
    return json.loads(lab.onefabric(*words.split(), "--json", check=False).stdout)


@pytest.mark.in_process("server/routes.c")
def test_reports_are_those_of_the_command_line(lab, serve):
    vm = lab.boot("alice", LOW, [A0, A1])
    wait_for(lambda: lab.cloud.monitored("gpu01", "NVSWITCH_PARTITION/PARTITION_ID"), "the probe")
    api = serve()
    assert api.wait_for_verify()["isolation"]["status"] == "isolated"
    for query, words in REPORTS.items():
        assert api.get(query) == printed(lab, words), query
    assert api.ask("GET", V1 + "/wiring?csv=true").text == lab.onefabric("wiring", "export").stdout

    shown, typed = api.get("/tenants/alice"), printed(lab, "tenant show alice")
    assert [device.pop("verdict") for device in shown["devices"]] == [None] * 4 + ["ok"] * 2
    assert shown == typed

    host = api.get("/hosts")["hosts"][0]
    assert sorted(gpu["module"] for gpu in host["gpus"] if (gpu["tenant"], gpu["vm"]) == ("alice", vm)) == LOW
    assert [(item["id"], len(item["gpus"])) for item in host["partitions"]] == [(1, 4)]
    assert [item["port"] for item in host["ports"] if item["tenant"]] == [port(A0), port(A1)]

    assert "no host 'gpu09'" in api.ask("GET", V1 + "/doctor?host=gpu09").json["error"]
    assert api.post("/doctor", {"output": "no tool prints this"})["hosts"][0]["status"] == "unknown"
    reply = api.ask("GET", V1 + "/verify?host=--dry-run")
    assert (reply.status, reply.json["error"]) == (400, "there is no host '--dry-run'; see 'onehost list'")
    assert not any("exec" in route.get("x-command", "") for item in api.document["paths"].values()
                   for method, route in item.items() if method != "servers")


@pytest.mark.slow
def test_the_doctor_examines_a_host(lab, serve):
    shown, typed = serve().get("/doctor?host=gpu02")["hosts"][0], printed(lab, "doctor --host 1")["hosts"][0]
    assert (shown["platform"], shown["checks"]) == (typed["platform"], typed["checks"]) and shown["checks"]


def test_partitions_wiring_modes_and_maintenance_are_changed_in_the_users_name(lab, serve):
    api = serve()
    api.wait_for_verify()
    lab.undo.callback(lab.onefabric, "maintenance", "end", "--leaf", "192.0.2.21", "--port", A0.port)
    lab.rewire("")
    assert api.post("/partitions/1/activate", {"host": ["gpu01"]})["result"]["hosts"][0]["changed"]
    lab.assert_fabric(gpu01=[1])
    clash = api.ask("POST", V1 + "/partitions/0/activate", {"host": ["gpu01"]})
    assert (clash.status, clash.json["status"]) == (409, "FAILURE")
    api.post("/partitions/1/deactivate", {"host": ["gpu01"]})
    lab.assert_fabric()

    sheet = api.ask("GET", V1 + "/wiring?csv=true&host=gpu01").text
    removal = {"host": ["gpu01"], "device": A0.address}
    assert len(api.post("/wiring/remove", {**removal, "dry_run": True})["changes"]) == 1
    assert "add --yes" in api.ask("POST", V1 + "/wiring/remove", removal).json["error"]
    api.post("/wiring/remove", {**removal, "yes": True})
    assert len(api.get("/wiring")["wiring"]) == 15
    assert [row["device"] for row in api.post("/wiring/import", {"sheet": sheet})["result"]["changes"]] == [A0.address]
    assert api.post("/mode", {"mode": "observe", "host": ["gpu02"]})["result"]["hosts"][0]["mode"] == "observe"
    assert api.post("/sync", {"host": ["gpu01"]})["result"]["status"] == "ok"
    assert "vrfs" in api.post("/adopt", {"dry_run": True})

    place = {"leaf": "192.0.2.21", "port": A0.port}
    api.post("/maintenance/start", {**place, "reason": MARKUP})
    assert api.get("/maintenance")["maintenance"][0]["reason"] == MARKUP
    for query, column in ("/maintenance?csv=true", "REASON"), ("/log?csv=true&action=maintenance", "DETAIL"):
        assert [row[column] for row in csv.DictReader(api.ask("GET", V1 + query).text.splitlines())] == ["'" + MARKUP]
    assert api.post("/maintenance/end", place)["result"]["ended"]
    assert {record["actor"] for record in api.get("/log")["records"]} == {"oneadmin@frontend"}


@pytest.mark.live
def test_a_tenant_gets_different_ports_of_several_servers_in_one_operation(lab, hall, serve):
    hall.use("ufm")
    hall.wire(M0, M1, N0, N1)
    api = serve()
    made = api.post("/tenants", {"name": "erin", "planes": ["infiniband"], "description": MARKUP, "max_gpus": 3})
    assert made["result"] == {**hall.tenants()["erin"], "created": True} and made["result"]["description"] == MARKUP
    pkey = int(made["result"]["pkey"], 16)

    ports = {"host": ["metal01", "metal02"], "device": [f"metal01/{M0.address}", f"metal02/{N1.guid:#018x}"]}
    accepted = api.ask("POST", V1 + "/tenants/erin/assign", ports, Prefer="respond-async", Idempotency_Key="a")
    assert accepted.status == 202
    wait_for(lambda: api.ask("GET", accepted.headers["Location"]).json["status"] == "SUCCESS", "the operation")
    assert hall.tables(M0, M1, N0, N1) == [member(pkey), ALONE, ALONE, member(pkey)]
    assert [int(device["port"], 16) for device in api.get("/tenants/erin")["devices"]] == [M0.guid, N1.guid]

    for body, key, status, phrase in [({"host": ["metal01", "metal02"]}, "b", 409, "would have 4 GPUs, and may have 3"),
                                      ({"host": ["metal01"], "device": ["metal02/all"]}, "c", 400, "no --host names"),
                                      ({"host": ["metal01"]}, "a", 409, "another request")]:
        reply = api.ask("POST", V1 + "/tenants/erin/assign", body, Idempotency_Key=key)
        assert reply.status == status and phrase in reply.json["error"]
    assert api.good("PATCH", "/tenants/erin", {"max_gpus": -1})["result"]["max_gpus"] is None
    api.post("/tenants/erin/suspend")
    assert hall.tables(M0) == [ALONE]
    api.post("/tenants/erin/resume")
    api.post("/tenants/erin/release", {"host": ["metal01"]})
    # The old key is answered from the record, and gives nothing back.
    assert api.post("/tenants/erin/assign", ports, Idempotency_Key="a")["id"] == accepted.json["id"]
    assert hall.tables(M0, N1) == [ALONE, member(pkey)]
    api.good("DELETE", "/tenants/erin")
    assert hall.tables(N1) == [ALONE] and api.ask("DELETE", V1 + "/tenants/erin").status == 404
    assert [item["type"] for item in api.get("/operations")["operations"]][:2] == ["TENANT_DELETE", "GPU_DEALLOCATE"]


def test_a_fabric_is_registered_only_if_ufm_accepts_its_credentials(lab, hall, serve):
    directory = f"{hall.fabric.directory}/fabrics"
    lab.frontend.run("chown", "oneadmin", hall.fabric.directory)
    api = serve()
    wish = {"name": "hall", "url": "https://sm01", "password": UFM_PASSWORD, "auth": "token",
            "ca": (UFM_DIRECTORY / "ufm.crt").read_text()}
    for change, phrase in [({"password": "wrong"}, "answered 401"), ({"ca": None}, "certificate"),
                           ({"url": None}, "set url"), ({"url": "https://sm01\nreload_command = id"}, "must be a URL"),
                           ({"command_prefix": "id"}, "unknown member"), ({"name": "../hall"}, "name must be")]:
        reply = api.ask("POST", V1 + "/fabrics", {**wish, **change})
        assert reply.status == 400 and phrase in reply.json["error"], change
    assert api.post("/fabrics", {**wish, "dry_run": True})["ports"] > 100
    assert lab.frontend.run("ls", "-A", directory).stdout == ""

    assert api.ask("POST", V1 + "/fabrics", wish).status == 201
    assert lab.frontend.run("stat", "-c%a", f"{directory}/hall.password").stdout == "600\n"
    wait_for(lambda: [row["status"] for row in api.get("/fabrics")["fabrics"]] == ["ok"], "UFM to be asked")
    assert hall.create("erin", "--planes", "ib") == 1
    assert "already" in api.ask("POST", V1 + "/fabrics", wish).json["error"]
    assert "serves cluster default" in api.ask("POST", V1 + "/fabrics", {**wish, "name": "annex"}).json["error"]
    assert UFM_PASSWORD not in api.log + json.dumps([lab.audit(lab.frontend), api.get("/operations")])
    faults.turn_on("ufm", "unavailable")
    assert api.ask("GET", "/fabrics/hall/inventoryPorts").status == 503
