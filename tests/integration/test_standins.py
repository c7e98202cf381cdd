"""The stand-ins against captures of the real things."""
import base64
import json
import re
import xmlrpc.client
from xml.etree import ElementTree

import pytest

from lab import faults
from lab.layout import HOSTS
from lab.node import sh
from lab.sandbox import CODE
from lab.standins.nvue import client
from lab.standins.nvue.config import Schema
from lab.standins.oned import server
from scene import A0, LOW, REMOTES


@pytest.mark.parametrize("name, active, fault, arguments, status", [
    ("list-h100-idle.csv", [], "", "-o 0 -f csv", 0), ("list-h100-p1-p2.csv", [1, 2], "", "-o 0 -f csv", 0),
    ("list-h100-p1-p2.txt", [1, 2], "", "-o 0", 0), ("activate-ok.txt", [], "", "-o 1 -p 1", 0),
    ("deactivate-ok.txt", [1], "", "-o 2 -p 1", 0), ("activate-in-use.txt", [1], "", "-o 1 -p 0", 249),
    ("activate-bad-id.txt", [], "", "-o 1 -p 40", 255), ("deactivate-not-active.txt", [], "", "-o 2 -p 1", 252),
    ("list-not-configured.csv", [], "starting", "-o 0 -f csv", 248),
    ("restore-ok.txt", [1, 2], "restarted", "-o 3", 0), ("connect-refused.txt", [], "down", "-o 0 -f csv", 247)])
def test_nv_partitioner_prints_the_same_bytes(samples, tmp_path, name, active, fault, arguments, status):
    (tmp_path / "active").mkdir()
    (tmp_path / "fault").write_text(f"{fault}\n")
    (tmp_path / "saved").write_text("".join(f"{number}\n" for number in active))
    for number in active:
        (tmp_path / "active" / str(number)).touch()
    result = sh("env", f"FM_STATE={tmp_path}", CODE / "lab/standins/guest/nv-partitioner",
                *arguments.split(), check=False)
    assert (result.returncode, result.stdout) == (status, (samples / "nvswitch" / name).read_text())


def test_nvswitch_audit_prints_the_same_bytes(lab, samples):
    assert lab.gpu01.in_service_vm("touch /fm/active/1 /fm/active/2; nvswitch-audit") == (
        samples / "nvswitch/audit-h100-p1-p2.txt").read_text()


def test_dmidecode_finds_the_same_records(lab, samples):
    def records(text):
        return sorted(re.findall(r"(?:Designation|Bus Address): .*", text))

    found = records(lab.gpu01.node.run("dmidecode", "-t", "9,41").stdout)
    assert len(found) == 24
    assert set(found) <= set(records((samples / "nvswitch/dmidecode-9-41-h100.txt").read_text()))


@pytest.mark.parametrize("release, other", [("5.9", "5.15"), ("5.15", "5.9")])
def test_nvue_takes_its_own_schema_only(samples, release, other):
    def load(name):
        return json.loads((samples / f"nvue/{name}.json").read_text())

    schema, base = Schema(release), load(f"leaf-base-{release}")
    del base["header"]
    config, attach = schema.patched({"interface": {}}, base), load(f"patch-attach-{release}")
    assert "link.state" in schema.problem(schema.patched(config, attach))
    for patch in [{"interface": {"swp1s0": {"link": None}}}, attach, *load(f"patches-release-{release}")]:
        config = schema.patched(config, patch)
    assert schema.problem(config) is None and sorted(config["vrf"]) == ["default", "spxpark"]
    with pytest.raises(ValueError):
        schema.patched(config, load(f"patch-attach-{other}"))


def test_nvue_replies_have_the_same_shapes(lab, samples):
    def ask(method, path, body=None):
        return client.request(method, f"/nvue_v1{path}", body, str(lab.leaf01.node.path(client.SOCKET)))[1]

    def load(name):
        return json.loads((samples / f"nvue/{name}.json").read_text())

    (name, created), = ask("POST", "/revision").items()
    assert [created] == list(load("revision-created").values())
    assert ask("PATCH", f"/revision/{name}", {"state": "apply"}) == load("revision-queued")
    assert ask("GET", "/interface/swp99") == load("error-404-item")
    assert ask("GET", "/nothing")["type"] == load("error-404-path")["type"]


def paths(node, above=""):
    return {f"{above}/{node.tag}"}.union(*(paths(child, f"{above}/{node.tag}") for child in node))


def test_oned_says_nothing_that_the_real_one_does_not(lab, samples):
    vm = lab.boot("alice", LOW, [A0], as_nics=True)
    for kind, number, name in [("vm", vm, "vm.running"), ("host", 0, "host"),
                               ("vn", lab.one.find("vn", "alice-ns"), "vnet")]:
        real = paths(ElementTree.parse(samples / f"opennebula/objects/{name}.xml").getroot())
        # An earlier test may have set these.
        extra = paths(lab.one.info(kind, number)) - real - {
            "/HOST/TEMPLATE/PCI_FILTER", "/HOST/TEMPLATE/PCI_SHORT_ADDRESS", "/VNET/TEMPLATE/NOTE"}
        # The captured host has no NUMA nodes.  test_numa.py compares those on a real oned.
        assert not [path for path in extra if not re.search("ONEFABRIC|USER_TEMPLATE|/NUMA_NODES/", path)]


@pytest.mark.parametrize("name", ["error.not-found", "error.authentication", "fault.no-such-method",
                                  "fault.wrong-type", "system.version", "zone.raftstatus"])
def test_oned_answers_captured_requests_alike(samples, name):
    def outcome(text):
        try:
            success, value, code, *rest = xmlrpc.client.loads(text)[0][0]
            return success and value, code, len(rest), "<i8>" in text
        except xmlrpc.client.Fault as fault:
            return fault.faultCode

    request = (samples / f"opennebula/rpc/{name}.request.xml").read_bytes()
    assert outcome(server.answer(request.replace(b"adminpass", b"lab-password"))) == outcome(
        (samples / f"opennebula/rpc/{name}.response.xml").read_text())


def test_oned_calls_the_network_hooks_in_the_same_order_with_the_same_input(lab, samples):
    for host in HOSTS:
        for hook in ("pre", "post", "clean"):
            lab.replace(lab.cloud.hosts[host].node, f"{REMOTES}/vnm/dummy/{hook}.d/00-record",
                        f"#!/bin/sh\necho {host} {hook} $# $(cat) >>{faults.FAULTS}/calls\n")
    vm = lab.boot("alice", rails=[A0], as_nics=True)
    for action, state in [("suspend", "SUSPENDED"), ("resume", "RUNNING")]:
        lab.act(vm, action, state)
    lab.one.call("vm.migrate", vm, 1, False, False, -1, 1)
    lab.settle()
    lab.act(vm, "undeploy", "UNDEPLOYED")
    calls = [line.split() for line in (faults.FAULTS / "calls").read_text().splitlines()]
    sections = dict(section.split("\n", 1) for section in
                    (samples / "opennebula/vnm/call-order.with-pci.txt").read_text().split("## ")[1:])
    real = re.findall(r"(\w+) vnm.dummy.(\w+)(.*)", "".join(
        sections[name] for name in ["deploy", "suspend", "resume", "cold migrate (poweroff)", "undeploy"]))
    assert [call[:3] for call in calls] == [[host, hook, str(rest.count("["))] for host, hook, rest in real]
    captured = ElementTree.parse(samples / "opennebula/vnm/pre.deploy.decoded.xml").getroot()
    given = ElementTree.fromstring(base64.b64decode(calls[0][3]))
    assert {path for path in paths(given) if "USER_TEMPLATE/" not in path} <= paths(captured)
    assert len(given.findall("HISTORY_RECORDS")) == len(captured.findall("HISTORY_RECORDS"))
