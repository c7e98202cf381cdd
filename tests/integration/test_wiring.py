"""wiring import, export, discover and remove, and whose VRF adopt takes it to be."""
import csv
import json
import threading
from http.server import ThreadingHTTPServer

import pytest

from lab import faults, layout
from lab.standins.oned import server
from lab.standins.oned.objects import Host
from scene import A0, A1, A2, B0, B1, port

HEADER = "Host,PCI address,NIC IP,Leaf IP,Leaf port\n"


@pytest.fixture(autouse=True)
def wiring_restored(lab):
    for host in layout.HOSTS:
        lab.rewire(layout.wiring(host), host)


def load(lab, text, *options):
    lab.replace(lab.frontend, "/tmp/sheet", text)
    return lab.onefabric("wiring", "import", "/tmp/sheet", *options, check=False)


def export(lab):
    return lab.onefabric("wiring", "export").stdout


@pytest.mark.live
@pytest.mark.in_process("jobs/test_site.c")
def test_export_round_trips_and_remove_parks(lab):
    before = export(lab)
    assert len(before.splitlines()) == 17 and "0 row(s)" in load(lab, before).stdout
    lab.leaf01.edit({"interface": {B0.port: {"vrf": None, "link": {"state": {"down": None, "up": {}}}}}})
    assert lab.onefabric("wiring", "remove", "--host", "gpu02", check=False).returncode == 1
    lab.onefabric("wiring", "remove", "--host", "gpu02", "--yes")
    lab.assert_fabric()
    assert export(lab).splitlines() == before.splitlines()[:9]
    lab.onefabric("verify")
    assert "8 row(s) changed" in load(lab, before).stdout and export(lab) == before


@pytest.mark.in_process("jobs/test_site.c")
def test_a_sheet_with_faults_is_refused_by_line_and_nothing_is_written(lab):
    before = export(lab)
    result = load(lab, f"""Hall 2\n\n{HEADER}gpu01,{A0.address},172.16.9.0,leaf01,swp9
        gpu01,18:00.0,172.16.9.2,192.0.2.21,swp10
        gpu02,{B0.address},172.16.9.1,192.0.2.21,swp11
        gpu02,{B1.address},172.16.9.4,192.0.2.21,{A2.port}
        gpu03,{A0.address},172.16.9.6,192.0.2.21,swp12
        gpu01,0000:c3:00.0,172.16.9.8,192.0.2.21,swp13
        gpu01,{A1.address},172.16.9.10,192.0.2.21,swp1-4
        ,{A1.address},172.16.9.12,192.0.2.21,swp14\n""", "--yes")
    for phrase in ["line 5: it has the same device as line 4", "line 6: it has the same /31 as line 4",
                   "line 7: it has the same leaf port as the present row of gpu01", "line 8: there is no host",
                   "line 9: 0000:c3:00.0 of gpu01 is a GPU", "line 10: SPX_LEAF_PORT", "line 11: it has no host"]:
        assert phrase in result.stderr
    assert result.returncode == 1 and export(lab) == before


@pytest.mark.in_process("jobs/test_site.c")
def test_a_changed_row_has_its_old_port_parked_first_and_never_under_a_vm(lab):
    moved = f"{HEADER}gpu01,{A0.address},{A0.nic_ip},192.0.2.21,swp9\n"
    before = export(lab)
    lab.without_state_hooks()
    vm = lab.boot("alice", rails=[A0], vnet="")
    assert f"VM {vm} uses" in load(lab, moved, "--yes").stderr
    lab.act(vm, "poweroff", "POWEROFF")
    faults.turn_on("leaf01", "invalid")
    assert f"port {port(A0)} cannot be parked" in load(lab, moved, "--yes").stderr and export(lab) == before
    lab.assert_fabric(alice=[A0])
    faults.clear()
    assert load(lab, moved, "--yes").returncode == 0
    lab.assert_fabric()
    assert export(lab) == before.replace(f"192.0.2.21,{A0.port}", "192.0.2.21,swp9")
    assert load(lab, before, "--yes").returncode == 0


@pytest.mark.live
@pytest.mark.in_process("jobs/test_site.c")
def test_enterprise_templates_are_lifted_but_not_a_tenants(lab):
    def template(name, rail):
        return (f'NAME="{name}"\nSCHED_REQUIREMENTS="NAME = \\"gpu02\\""\nPCI=[SHORT_ADDRESS="0000:c3:00.0"]\n'
                + rail.wiring.replace("SPX_NIC=", "PCI = ").replace(",", ",\n  "))

    before = export(lab).splitlines()
    lab.onefabric("wiring", "remove", "--host", "gpu02", "--yes")
    for user, name, rail in [("oneadmin", "a", B0), ("oneadmin", "b", B0), ("bob", "c", B1)]:
        number = lab.one.call("template.allocate", template(name, rail))
        lab.undo.callback(lab.one.call, "template.delete", number)
        lab.one.call("template.chown", number, lab.one.find("user", user), -1)
    lab.onefabric("wiring", "import", "--templates")
    assert export(lab).splitlines() == before[:10]
    assert load(lab, template("d", B1)).returncode == 0 and export(lab).splitlines() == before[:11]


@pytest.mark.in_process("jobs/test_host_cases.c")
def test_discover_proposes_rows_and_names_crossed_cables(lab):
    def discover():
        result = lab.onefabric("wiring", "discover", "--leaf", "192.0.2.21", "--csv", check=False)
        return result, {row["LEAF_PORT"]: row for row in csv.DictReader(result.stdout.splitlines())}

    before = export(lab)
    lab.onefabric("wiring", "remove", "--host", "gpu02", "--device", B0.address, "--yes")
    lab.leaf01.edit({"interface": {rail.port: {"link": {"state": {"down": None, "up": {}}},
                                               "ipv4": {"address": {f"{rail.gateway}/31": {}}}} for rail in (A0, A2,
                                                                                                             B0)}})
    result, rows = discover()
    assert [rows[name]["STATUS"] for name in (A0.port, B0.port, "swp3s0")] == ["ok", "new", "silent"]
    assert load(lab, result.stdout).returncode == 0 and sorted(export(lab).split()) == sorted(before.split())
    faults.turn_on("leaf01", "crossed", f"{A0.port} {A2.port}")
    result, rows = discover()
    assert (result.returncode, rows[A0.port]["STATUS"], rows[A0.port]["PCI_ADDRESS"]) == (1, "miscabled", A2.address)


@pytest.mark.slow
def test_a_sheet_of_8192_rows_imports_in_one_run(lab):
    server.API.hosts.update({number: Host(number, f"node{number}") for number in range(1024)})
    oned = ThreadingHTTPServer(("192.0.2.1", 0), server.Handler)
    threading.Thread(target=oned.serve_forever).start()
    for step in (server.API.hosts.clear, oned.server_close, oned.shutdown):
        lab.undo.callback(step)
    rows = [f"node{host},{layout.address(bus)},172.{16 + 2 * rail}.{host // 128}.{2 * (host % 128)},"
            f"10.1.{rail}.{host // 64 + 1},swp{host % 64 + 1}\n"
            for host in range(1024) for rail, bus in enumerate(layout.NIC_BUSES)]
    command = ["env", f"ONE_XMLRPC=http://192.0.2.1:{oned.server_port}/RPC2", "onefabric", "wiring"]
    assert "8192 row(s) changed on 1024 host(s)" in lab.frontend.run(
        *command, "import", "-", user="oneadmin", stdin=HEADER + "".join(rows)).stdout
    assert lab.frontend.run(*command, "export", user="oneadmin").stdout.splitlines(True)[1:] == rows


@pytest.mark.in_process("jobs/test_site.c")
def test_adopt_leaves_what_a_tenant_could_have_typed(lab):
    def plan(*words):
        return {row["vrfs"]: (row["action"], row["owner"])
                for row in json.loads(lab.onefabric("adopt", *words, "--json").stdout)["vrfs"]}

    imports = {"router": {"bgp": {"route-import": {"from-evpn": {"route-target": {"ANY:5000": {}}}}}}}
    lab.leaf01.edit({"vrf": {name: {"evpn": {"vni": {str(vni): {}}}, **more} for name, vni, more in [
        ("storage", 5000, {}), ("shared", 6000, {}), ("open", 7000, imports), ("old", 10100, {})]}})
    for name, owner, vni in [("grab", "bob", 5000), ("one", "alice", 6000), ("two", "bob", 6000)]:
        lab.undo.callback(lab.one.call, "vn.delete", lab.cloud.add_vnet(name, owner, f'SPX_VNI="{vni}"'))
    found = plan("--dry-run")
    assert [found[name][0] for name in ("storage", "shared", "open", "old")] == ["leave"] * 3 + ["adopt"]
    assert plan("--vrf", "shared", "--user", "bob", "--yes") == {"shared": ("adopt", "bob")}
    newest = lab.one.xml("documentpool.info", -2, -1, -1, 7100)[0]
    lab.undo.callback(lab.one.call, "document.delete", int(newest.findtext("ID")))
    assert plan("--dry-run")["shared"] == ("keep", "bob")
