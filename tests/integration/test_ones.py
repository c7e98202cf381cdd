"""A script for Aviz ONES, which knows nothing of onefabric."""
import json
import re

import pytest

from hall import ALONE, M0, M1, N0, N1, member
from lab.layout import ADDRESSES, NORTH_PORTS, UFM_DIRECTORY, UFM_PASSWORD, Hca
from lab.node import wait_for
from lab.opennebula import PASSWORD

M2 = Hca("metal01", 2)
# What ONES tells of things that onefabric does not have.
NOT_OURS = {"transitVlanId", "vlanSubnetCPU", "vlanSubnetStorage", "createdAt", "updatedAt", "vnets"}


class Script:
    def __init__(self, api, prefix, wait):
        self.api, self.prefix, self.wait = api, prefix, wait
        login = api.ask("POST", "/api/user/login", {"username": "oneadmin", "password": PASSWORD}, {}).json["data"]
        self.headers = {"authorization": login["token"] if prefix else f"Bearer {login['token']}"}
        self.operations = []

    def send(self, method, path, body=None, **headers):
        return self.api.ask(method, self.prefix + path, body, self.headers, **headers)

    def get(self, path):
        reply = self.send("GET", path)
        assert reply.status == 200, reply.text
        return reply.json

    def write(self, method, path, body=None, status=200):
        reply = self.send(method, path, body, Prefer="respond-sync" if self.wait else "respond-async")
        assert (reply.status, reply.json.get("status")) == (status if self.wait else 202, "success"), reply.text
        if self.wait:
            return reply.json.get("data")
        assert reply.json["data"]["status"] == "PENDING"
        where = f"/operations/{reply.json['data']['operationId']}"
        operation = wait_for(lambda: (found := self.get(where))["completedAt"] and found, "the operation", 60)
        assert (operation["status"], operation["httpStatusCode"], operation["progress"]) == ("SUCCESS", status, 100)
        self.operations.append(operation)
        return operation["result"]


@pytest.fixture
def site(lab, hall):
    hall.use("ufm")
    hall.wire(M0, M1, M2, N0, N1, north=["metal01"])
    lab.undo.callback(lambda: [lab.one.call("group.delete", int(node.findtext("ID")))
                               for node in lab.one.xml("grouppool.info")
                               if node.findtext("NAME") in ("gold", "erin-2")])
    return hall


def access_vlan(lab):
    settings = lab.leaf01.state()["applied"]["interface"][NORTH_PORTS["metal01"][1]]
    return settings.get("bridge", {}).get("domain", {}).get("br_default", {}).get("access")


@pytest.mark.live
@pytest.mark.parametrize("prefix, wait", [("/api/fm", True), ("", False)], ids=["synchronous", "asynchronous"])
@pytest.mark.in_process("server/ones.c", keep=["ufm", "True", "0"])
def test_login_create_allocate_deallocate_and_delete(lab, site, serve, prefix, wait):
    ones = Script(serve(), prefix, wait)
    assert [fabric["fabricName"] for fabric in ones.get("/fabrics")["fabrics"]] == ["hall", "ethernet"]
    wish = {"tenantName": "gold", "description": "Testing workloads", "maxGpusAllowed": 8, "shared": False}
    made = json.loads(ones.write("POST", "/fabrics/hall/tenants", wish, 201))["tenant"]
    assert made.items() >= {"name": "gold", "description": "Testing workloads", "maxGpusAllowed": 8, "gpusAllocated": 0,
                            "allotedGpus": "", "fabricName": "hall"}.items()
    assert ones.get("/fabrics/hall/tenants/gold")["tenant"] == made
    assert made in ones.get("/fabrics/hall/tenants")["tenants"]
    own, tenant = member(int(made["pkeyValue"], 16)), "/fabrics/hall/tenants/gold"

    ones.write("PATCH", tenant, {"operation": "ADD", "servers": [{"serverName": "metal01", "shared": True},
                                                                 {"serverName": "metal02", "shared": False}]})
    assert site.tables(M0, M1, N0, N1) == [ALONE, ALONE, own, own] and access_vlan(lab) == made["vlanId"]
    ones.write("POST", tenant + "/gpus", {"operation": "ADD", "serverNames": ["metal01"], "gpuIds": [1, 3]})
    site.assert_islands([M0, M2, N0], [M1])
    assert [ones.get(tenant)["tenant"][key] for key in ("gpusAllocated", "allotedGpus")] == [4, "metal01,metal02"]
    inventory = ones.get("/fabrics/hall/inventoryPorts")
    assert [inventory[key] for key in ("hostCount", "totalPortCount", "allocatedPortCount")] == [2, 5, 4]
    assert [(port["portGuid"], port["tenantName"], port["portState"]) for port in inventory["hosts"][0]["ports"]] == [
        (f"{hca.guid:016x}", name, "Active") for hca, name in [(M0, "gold"), (M1, None), (M2, "gold")]]
    assert ones.get("/fabrics/hall/available_servers") == {"availableGPUs": []}

    ones.write("POST", tenant + "/gpus", {"operation": "DELETE", "serverNames": ["metal02"]})
    ones.write("PATCH", tenant, {"operation": "DELETE", "servers": [{"serverName": "metal01", "shared": False}]})
    assert site.tables(M0, M2, N0, N1) == [ALONE] * 4 and not access_vlan(lab)
    assert ones.get("/fabrics/hall/available_servers") == {"availableGPUs": ["metal01", "metal02"]}
    ones.write("DELETE", tenant)
    assert ones.send("GET", tenant).status == 404 and "gold" not in site.tenants()
    assert [operation["type"] for operation in ones.operations] == ([] if wait else [
        "TENANT_CREATE", "GPU_ALLOCATE", "GPU_ALLOCATE", "GPU_DEALLOCATE", "GPU_DEALLOCATE", "TENANT_DELETE"])


@pytest.mark.in_process("server/ones.c")
def test_replies_have_the_members_of_the_captured_ones(site, serve, samples):
    created, running = (json.loads((samples / f"infiniband/ones-{name}.json").read_text())
                        for name in ("tenant-created", "operation-running"))
    ones = Script(serve(), "", False)
    reply = ones.send("POST", "/fabrics/hall/tenants", {"tenantName": "gold"}).json
    assert {**reply, "data": None} == {**created, "data": None}
    ours, theirs = (json.loads(answer["data"])["tenant"] for answer in (reply, created))
    assert {key: type(ours.get(key)) for key in theirs.keys() - NOT_OURS} == {
        key: type(theirs[key]) for key in theirs.keys() - NOT_OURS}
    ones.write("DELETE", "/fabrics/hall/tenants/gold")
    assert ones.operations[0].keys() == running.keys()


@pytest.mark.live
@pytest.mark.in_process("server/ones.c")
def test_whoever_took_the_name_first_does_not_get_the_tenant(lab, site, serve):
    """There is a user erin, in a group erin."""
    ones = Script(serve(), "", False)
    result = json.loads(ones.write("POST", "/fabrics/hall/tenants", {"tenantName": "erin"}, 201))
    made = site.tenants()["erin"]
    assert made["user"] is None and made["group"] == lab.one.find("group", "erin-2")
    assert ones.api.get("/tenants", who=ones.api.sign_in("erin")) == {"tenants": []}
    lab.onefabric(*re.search("run 'onefabric (.*)'", result["warning"])[1].split())
    assert site.tenants()["erin"]["user"] == lab.one.find("user", "erin")


@pytest.mark.in_process("server/ones.c")
def test_retries_refusals_and_the_rest(lab, site, serve):
    ones = Script(serve(), "", True)
    tenants, add = "/fabrics/hall/tenants", {"operation": "ADD", "serverNames": ["metal01"]}
    first, again = (ones.send("POST", tenants, {"tenantName": "erin", "maxGpusAllowed": 2}, Prefer="respond-async",
                              Idempotency_Key="once").json["data"]["operationId"] for _ in range(2))
    assert first == again
    assert ones.send("POST", tenants, {"tenantName": "erin", "maxGpusAllowed": 2}, Idempotency_Key="once").status == 201
    assert len([record for record in lab.audit(lab.frontend) if record["action"] == "tenant"]) == 1
    for method, path, body, status, phrase in [
            ("POST", tenants, {"tenantName": "erin"}, 409, "exists already"),
            ("POST", tenants, {"tenantName": "frank", "enableWebhook": True}, 400, "webhooks"),
            ("POST", "/fabrics/annex/tenants", {"tenantName": "frank"}, 404, "no fabric 'annex'"),
            ("POST", tenants + "/erin/gpus", add, 409, "may have 2"),
            ("POST", tenants + "/erin/gpus", {**add, "gpuIds": [4]}, 400, "none with id 4"),
            ("POST", tenants + "/erin/gpus", {**add, "gpuIds": [0]}, 400, "at least 1"),
            ("POST", tenants + "/erin/gpus", {**add, "membership": "limited"}, 400, "membership 'full'"),
            ("POST", tenants + "/erin/gpus", {**add, "serverNames": ["metal09"]}, 404, "no server"),
            ("POST", tenants + "/nobody/gpus", add, 404, "no tenant"),
            ("PATCH", tenants + "/erin", {"operation": "MOVE", "servers": [{"serverName": "a"}]}, 400, "ADD, DELETE"),
            ("POST", "/fabrics/hall/vpcpeering", {}, 404, "does not support"),
            ("GET", "/operations/none", None, 404, "no operation")]:
        reply = ones.send(method, path, body)
        assert reply.status == status and phrase in reply.json["error"], (path, reply.text)
    assert site.tables(M0, M1) == [ALONE] * 2
    assert ones.send("POST", "/fabrics/hall/inventorySync").json["success"]
    assert [host["portCount"] for host in ones.get("/fabrics/hall/inventoryHosts")["hosts"]] == [3, 2]
    assert ADDRESSES["leaf01"] in ones.get("/fabrics/ethernet/inventoryPorts")["hosts"][0]["ports"][0]["portName"]

    ufm = {"ufmUrl": "https://sm01", "ufmCaCertificate": (UFM_DIRECTORY / "ufm.crt").read_text()}
    assert [ones.send("POST", "/ValidateUfmCreds", {**ufm, "username": "admin", "password": password}).json["success"]
            for password in ("wrong", UFM_PASSWORD)] == [False, True]
    lab.frontend.path(f"{site.fabric.directory}/fabrics/hall.conf").unlink()
    ones.write("POST", "/addFabricData", {**ufm, "name": "fab1", "type": "UFM", "isOnesControlled": True,
                                          "ufmUsername": "admin", "ufmPasswordEncrypted": UFM_PASSWORD})
    assert ones.get("/fabrics/fab1/inventoryPorts")["totalPortCount"] == 5

    old = dict(ones.headers)
    ones.headers = {"authorization": ones.send("POST", "/api/user/refresh").json["data"]["token"]}
    assert (ones.api.ask("GET", "/fabrics", who=old).status, ones.send("GET", "/fabrics").status) == (401, 200)
    ones.send("POST", "/api/user/logout")
    assert ones.send("GET", "/fabrics").status == 401
