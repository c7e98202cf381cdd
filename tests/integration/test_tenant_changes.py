"""A tenant on all planes: its numbers, its VLAN, and changes that are cut short."""
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from hall import M0, POOLS
from lab import faults, layout
from lab.layout import NORTH_PORTS
from lab.node import sh, wait_for
from lab.standins.nvue.config import at

BRIDGE = ("bridge", "domain", "br_default")
STEPS = {"create": (["create", "erin"], ["delete", "erin"]),
         "assign": (["assign", "erin", "--host", "metal01"], ["release", "erin", "--host", "metal01"]),
         "release": (["release", "erin", "--host", "metal01"], ["assign", "erin", "--host", "metal01"]),
         "suspend": (["suspend", "erin"], ["resume", "erin"]),
         "delete": (["delete", "erin"], ["create", "erin"], ["assign", "erin", "--host", "metal01"])}
STRIDE = 23


def port_of(lab, host):
    leaf, port = NORTH_PORTS[host]
    return at(lab.cloud.leaves[leaf].state()["applied"], "interface", port)


def vlans(lab):
    return [sorted(at(leaf.state()["applied"], *BRIDGE, "vlan")) for leaf in lab.cloud.leaves.values()]


def pings(source, number):
    return sh("ip", "netns", "exec", source, "ping", "-c1", "-W1", f"198.51.100.{number}", check=False).returncode == 0


def test_north_south_ports_join_only_their_tenants_vlan(lab, hall):
    theirs = {"bridge": {"domain": {"br_default": {"vlan": {"100": {}}}}}}
    lab.leaf02.edit({**theirs, "interface": {NORTH_PORTS["gpu01"][1]: theirs}})
    hall.wire(north=NORTH_PORTS)
    for name in ("erin", "frank"):
        hall.create(name)
    assert [hall.tenants()[name]["vlan"] for name in ("erin", "frank")] == [101, 102]
    assert sorted(at(port_of(lab, "gpu01"), *BRIDGE, "vlan")) == ["100", "101", "102"]
    assert lab.one.info("vn", lab.one.find("vn", "erin")).findtext("TEMPLATE/VLAN_ID") == "101"
    hall.tenant("assign", "erin", "--host", "metal01", "--host", "metal02")
    hall.tenant("assign", "frank", "--host", "metal03")
    wait_for(lambda: pings("metal01", 2), "a reply across the leaves")
    assert not pings("metal03", 1) and not pings("metal03", 2)
    lab.onefabric("sync")
    lab.onefabric("verify")
    hall.tenant("release", "erin", "--host", "metal01")
    assert "bridge" not in port_of(lab, "metal01") and not pings("metal01", 2)
    for name in ("erin", "frank"):
        hall.tenant("delete", name)
    assert vlans(lab) == [[], ["100"]] and list(at(port_of(lab, "gpu01"), *BRIDGE, "vlan")) == ["100"]


@pytest.mark.in_process("tenant/test_tenants.c")
def test_a_bridge_port_with_all_vlans_stops_a_tenants_vlan(lab, hall):
    hall.wire(north=["metal01"])
    hall.create("erin")
    lab.leaf01.edit({"interface": {NORTH_PORTS["metal03"][1]: {"bridge": {"domain": {"br_default": {}}}}}})
    assert "would carry every tenant's VLAN" in hall.tenant("assign", "erin", "--host", "metal01", check=False).stderr
    assert vlans(lab) == [[], []] and hall.tenants()["erin"]["assignments"] == 0


@pytest.mark.live
@pytest.mark.in_process("tenant/test_tenants.c")
def test_numbers_skip_what_others_use_and_freed_ones_come_last(lab, hall):
    hall.use("ufm")
    hall.configure("vni_pool = 500-503\npkey_pool = 0x10-0x13\n")
    hall.by_hand({0x10: [M0]})
    lab.leaf01.edit({"vrf": {"theirs": {"evpn": {"vni": {"500": {}}}}}})
    plain = lab.cloud.add_vnet("plain", "erin")

    def create(name, *words):
        hall.create(name, "--user", "erin", *words)
        return [hall.tenants()[name][key] for key in ("vni", "pkey")]

    assert [create("a", "--vnet", "plain"), create("b")] == [[501, "0x0011"], [502, "0x0012"]]
    assert lab.one.info("vn", plain).findtext("TEMPLATE/SPX_VNI") == "501"
    for name in "ab":
        hall.tenant("delete", name)
    assert not lab.one.info("vn", plain).findtext("TEMPLATE/SPX_VNI")
    assert [create(name) for name in "cde"] == [[503, "0x0013"], [501, "0x0011"], [502, "0x0012"]]
    assert "vni_pool (500-503) has no free number" in hall.tenant("create", "frank", check=False).stderr


@pytest.mark.live
@pytest.mark.in_process("jobs/test_tenant_cases.c")
def test_fifty_simultaneous_creates_get_different_numbers(lab, hall):
    hall.use("ufm")
    lab.one.as_user("erin").call("document.allocate", 'NAME="t0"\nONEFABRIC_FORMAT="2"\nSPX_VNI="100000"\n'
                                 f'ONEFABRIC_PKEY="0x0001"\nONEFABRIC_USER_ID="{lab.one.find("user", "erin")}"', 7100)
    with ThreadPoolExecutor(50) as pool:
        made = list(pool.map(lambda number: json.loads(
            hall.tenant("create", f"t{number}", "--group", "erin", "--json").stdout), range(50)))
    assert all(tenant["created"] for tenant in made)
    assert {tenant["pkey"] for tenant in made} == {f"{number:#06x}" for number in range(1, 51)}
    assert [len({tenant[key] for tenant in made}) for key in ("vni", "vlan", "l2vni", "vnet")] == [50] * 4
    assert len(hall.tenants()) == 52


def whole_state(lab, hall):
    """Without what differs between two tenants that were made alike."""
    tenant = hall.tenants().get("erin", {})
    vnets = [(vnet.findtext("UNAME"), vnet.findtext("TEMPLATE/SPX_VNI"))
             for vnet in lab.one.xml("vnpool.info", -2, -1, -1) if vnet.findtext("NAME") == "erin"]
    return ({**tenant, "id": 0, "vnet": 0}, vnets, hall.tables(M0), vlans(lab),
            [at(port_of(lab, host), *BRIDGE) for host in ("metal01", "gpu01")])


def run_cut(lab, words, number, how):
    """Returns how many remote calls were counted."""
    faults.cut_call(number, how)
    command = lab.frontend.argv(["sh", "-c", 'echo $$ >"$0"; exec "$@"', faults.VICTIM, "onefabric", "tenant", *words],
                                "oneadmin")
    status = subprocess.run(command, capture_output=True, timeout=120).returncode
    count = faults.stop_counting()
    assert status in ((0, -9) if how == "kill" else (0, 1, 3))
    wait_for(lambda: not any(leaf.state()["busy"] for leaf in lab.cloud.leaves.values()), "the leaves")
    return count


@pytest.mark.parametrize("step, backend", [("create", "ufm"), ("assign", "opensm"), *(
    pytest.param(step, "ufm", marks=pytest.mark.slow) for step in STEPS if step != "create")])
@pytest.mark.in_process("tenant/test_tenants.c")
def test_a_change_cut_at_any_call_ends_whole_after_one_sync(lab, hall, pytestconfig, step, backend):
    hall.use(backend, "command_prefix = sudo -n counted\n")
    hall.wire(M0, north=["metal01", "gpu01"])
    for host in layout.HOSTS:
        lab.rewire("<T><SPX_NIC><![CDATA[]]></SPX_NIC></T>", host)
    hall.configure(POOLS.replace("199", "100") + "vni_pool = 7-7\nl2vni_pool = 8-8\npkey_pool = 9-9\n")
    create = ["create", "erin", "--planes", "ew,ib,ns"]
    words, *back = (create if words[0] == "create" else words for words in STEPS[step])
    for earlier in [create, STEPS["assign"][0]][:["create", "assign", step].index(step)]:
        hall.tenant(*earlier)
    lab.onefabric("sync")
    old = whole_state(lab, hall)
    total = run_cut(lab, words, 0, "fail")
    new = now = whole_state(lab, hall)
    assert new != old and total > 10
    every = pytestconfig.getoption("every_call")
    for how, first in (("fail", 6), ("kill", 11)):
        for number in range(1, total + 1) if every else range(first, total + 1, STRIDE):
            for undoing in back if now == new else []:
                hall.tenant(*undoing)
            run_cut(lab, words, number, how)
            lab.onefabric("sync")
            now = whole_state(lab, hall)
            assert now in (old, new), f"{how} at call {number} of {total}"
    print(f"{step} with {backend}: {total} calls")
