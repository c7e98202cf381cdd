"""No text in one object fails the work that reads its pool."""
import json
import xmlrpc.client
from contextlib import suppress
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

from client import V1
from lab.cloud import generic_template
from lab.node import LabError, wait_for
from scene import A0, A1, DELETE, port

pytestmark = pytest.mark.live

EMOJI = "&#x1F600;"
# oned stores this well, and from then on describes the object with a bare ']]>'.
CLOSING = escape("a]]></NOTE><END>]]&gt;</END><NOTE><![CDATA[b")
POOL_ARGUMENTS = {"vn": (-2, -1, -1), "template": (-2, -1, -1), "vm": (-2, -1, -1, -1), "document": (0, -1, -1, 7100)}


def template(**values):
    return "<TEMPLATE>" + "".join(f"<{name}>{value}</{name}>" for name, value in values.items()) + "</TEMPLATE>"


def assert_pool_fails(lab, kind):
    with pytest.raises(xmlrpc.client.Fault, match="Basic Multilingual Plane"):
        lab.one.call(f"{kind}pool.info", *POOL_ARGUMENTS.get(kind, ()))


def spoil(lab, kind, number, text=EMOJI, by="oneadmin"):
    lab.one.as_user(by).call(f"{kind}.update", number, template(NOTE=text), 1)
    lab.undo.callback(lab.one.call, f"{kind}.update", number, template(NOTE="plain"), 1)


def add_user(lab, name):
    uid = lab.cloud.add_user(name)
    lab.undo.callback(lab.one.call, "group.delete", lab.one.find("group", name))
    lab.undo.callback(lab.one.call, "user.delete", uid)
    return uid


def await_status(api, who, status):
    wait_for(lambda: api.ask("GET", V1 + "/tenants", who=who).status == status, f"status {status}")


def test_oned_refuses_most_bad_text_but_not_an_emoji_in_xml(bare):
    uid, own = add_user(bare, "dana"), bare.one.as_user("dana")
    for text in 'NOTE="\U0001F600"', 'NOTE="\x01"':
        with pytest.raises(xmlrpc.client.Fault, match="not a proper XML-RPC call"):
            own.call("user.update", uid, text, 1)
    for text in "&#1;", "&#xFFFF;", "]]&gt;", "<A>" * 300 + "</A>" * 300:
        with suppress(LabError):
            own.call("user.update", uid, template(NOTE=text), 1)
        assert bare.one.find("user", "dana") == uid and bare.one.info("user", uid).find("TEMPLATE/NOTE") is None
    spoil(bare, "user", uid, by="dana")
    assert_pool_fails(bare, "user")
    with pytest.raises(LabError, match="uthorized"):
        own.call("system.sqlquery", "SELECT oid FROM user_pool")


@pytest.mark.parametrize("text", [EMOJI, EMOJI + "x" * 300000], ids=["emoji", "long"])
def test_one_users_text_stops_no_sign_in_and_saves_no_session(bare, serve, text):
    dana, erin = add_user(bare, "dana"), add_user(bare, "ellen")
    api = serve()
    sessions = {dana: api.sign_in("dana"), erin: api.sign_in("ellen")}
    spoil(bare, "user", dana, text, "dana")
    assert_pool_fails(bare, "user")
    assert [api.get("/session", who=api.sign_in(name))["user"] for name in ("alice", "dana")] == ["alice", "dana"]
    assert api.ask("POST", V1 + "/session", {"username": "dana", "password": "guess"}, {}).status == 401
    assert api.get("/health/ready") and api.get("/hosts")["hosts"]
    for uid, who in sessions.items():
        await_status(api, who, 200)
        bare.one.call("user.passwd", uid, "another")
        await_status(api, who, 401)


def test_text_that_closes_its_own_quotation_stops_no_sign_in(bare, serve):
    uid = add_user(bare, "dana")
    bare.one.as_user("dana").call("user.update", uid, template(NOTE=CLOSING), 0)
    with pytest.raises(ElementTree.ParseError):
        bare.one.info("user", uid)
    api = serve()
    assert [api.get("/session", who=api.sign_in(name))["user"] for name in ("alice", "dana")] == ["alice", "dana"]


def test_an_emoji_in_every_pool_stops_no_change_of_a_tenant(lab, serve):
    vm = lab.boot("alice", rails=[A0])
    add_user(lab, "dana")
    lab.cloud.add_vnet("taken", "bob", 'SPX_VNI="10300"')
    taken = lab.one.find("vn", "taken")
    lab.undo.callback(lab.one.call, "vn.delete", taken)
    named = lab.one.as_user("bob").call("vm.allocate", template(NAME=EMOJI, CPU=1, MEMORY=64), True)
    lab.undo.callback(lab.one.call, "vm.recover", named, DELETE)
    document = lab.one.as_user("bob").call("document.allocate", template(NAME=EMOJI), 7100)
    lab.undo.callback(lab.one.call, "document.delete", document)
    spoilt = {"vn": taken, "group": lab.one.find("group", "bob"), "user": lab.one.find("user", "bob")}
    for kind, number in spoilt.items():
        spoil(lab, kind, number)
    spoil(lab, "user", 0)
    for kind in *spoilt, "vm":
        assert_pool_fails(lab, kind)

    api = serve("vni_pool = 10300-10301\nsync_interval = 3600")
    lab.undo.callback(lab.onefabric, "tenant", "delete", "dana", check=False)
    assert api.post("/tenants", {"name": "dana", "group": "dana"})["result"]["vni"] == 10301
    assert [(row["vm"], row["device"]) for row in api.get("/tenants/alice")["devices"]] == [(vm, A0.address)]
    lab.undo.callback(lab.onefabric, "tenant", "resume", "alice")
    api.post("/tenants/alice/suspend")
    lab.assert_fabric()
    api.good("DELETE", "/tenants/dana")


@pytest.mark.parametrize("text", [EMOJI, CLOSING], ids=["emoji", "closing"])
@pytest.mark.in_process("jobs/test_host_cases.c")
def test_a_pending_vms_text_holds_up_no_other(lab, text):
    lab.run_on = "frontend"
    lab.configure("")
    lab.onefabric("mode", "enforce")
    wait_for(lambda: lab.cloud.monitored("gpu01", "ONEFABRIC_NVSWITCH_STATE") == ["READY"], "the probe")
    odd = lab.one.as_user("bob").call(
        "vm.allocate", template(CPU=0.1, MEMORY=64, SCHED_REQUIREMENTS="ID = 1", NOTE=text), False)
    lab.undo.callback(lab.one.call, "vm.recover", odd, DELETE)
    lab.undo.callback(lab.one.call, "vm.update", odd, template(SCHED_REQUIREMENTS="ID = 9"), 0)
    lab.vms.append(lab.one.as_user("alice").call(
        "vm.allocate", generic_template(2, 2, "alice-ns") + 'SCHED_REQUIREMENTS="ID = 0"', False))
    wait_for(lambda: lab.cloud.runs(lab.vms[-1]), "the other VM to run", 120)
    assert len(lab.gpu01.active_partitions()) == 1


@pytest.mark.in_process("tenant/test_tenants.c")
def test_a_running_vm_with_an_emoji_is_still_verified(lab):
    vm = lab.boot("alice", rails=[A0])
    lab.act(vm, "poweroff-hard", "POWEROFF")
    lab.act(vm, "resume", "RUNNING")
    lab.settle()
    spoil(lab, "vm", vm, by="alice")
    spoil(lab, "vn", lab.one.find("vn", "alice-ns"))
    status, findings = lab.report("verify")
    assert (status, findings[port(A0)]["vm"], findings[port(A0)]["verdict"]) == (0, vm, "ok")
    assert lab.report("sync")[0] == 0
    lab.assert_fabric(alice=[A0])


@pytest.mark.in_process("tenant/test_tenants.c")
def test_an_emoji_in_a_host_or_a_tenants_document_hides_neither(lab):
    lab.run_on = "frontend"
    lab.configure("")
    wiring, tenants = (lab.onefabric(*words, "--json").stdout for words in (["wiring", "export"], ["tenant", "list"]))
    spoil(lab, "host", 1)
    spoil(lab, "document", json.loads(tenants)["tenants"][1]["id"])
    assert_pool_fails(lab, "host")
    assert_pool_fails(lab, "document")
    assert lab.onefabric("wiring", "export", "--json").stdout == wiring
    assert lab.onefabric("tenant", "list", "--json").stdout == tenants
    lab.boot("alice", rails=[A1])
    lab.assert_fabric(alice=[A1])


def test_what_is_too_long_to_read_is_named_and_not_taken_for_absent(lab):
    document = json.loads(lab.onefabric("tenant", "list", "--json").stdout)["tenants"][1]["id"]
    spoil(lab, "document", document, EMOJI + "x" * (5 << 20))
    result = lab.onefabric("tenant", "list", check=False)
    assert (result.returncode, result.stdout) == (3, "")
    assert f"document {document} is damaged or has over" in result.stderr
