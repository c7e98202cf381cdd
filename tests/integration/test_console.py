"""The console, in Chromium.  tests/console has what the browser does; its screenshots go to build/screenshots."""
import json
import os

from hall import ALONE, G0, member
from lab.daemon import RELAY_OFFSET
from lab.layout import UFM_DIRECTORY, UFM_PASSWORD, Hca
from lab.node import sh, wait_for
from lab.opennebula import PASSWORD
from lab.sandbox import CHECKOUT
from scene import A0, A1, A2, B0, HIGH, LOW

MARKUP = "=1+1 <img src=x id=planted>"


def browse(api, story, **facts):
    facts |= {"url": f"http://localhost:{api.port + RELAY_OFFSET}/", "password": PASSWORD, "markup": MARKUP,
              "screenshots": str(CHECKOUT / "build/screenshots")}
    sh("env", f"HOME={os.environ.get('TMPDIR', '/run/lab')}", "node", CHECKOUT / f"tests/console/{story}.js",
       stdin=json.dumps(facts), timeout=400)


def test_an_operator_registers_a_fabric_makes_a_tenant_and_assigns_four_of_eight_ports(lab, hall, serve):
    ports, other = [Hca("metal01", number) for number in range(8)], [Hca("metal02", number) for number in range(8)]
    hall.use("ufm")
    hall.wire(G0, *ports, *other)
    hall.by_hand({0x70: other[6:]})
    lab.frontend.path(f"{hall.fabric.directory}/fabrics/hall.conf").unlink()
    lab.boot("alice", LOW, [A0, A1])
    lab.boot("bob", HIGH, [A2])
    wait_for(lambda: len(lab.cloud.monitored("gpu01", "NVSWITCH_PARTITION/PARTITION_ID")) == 2, "the probe")
    api = serve()
    browse(api, "assign", ufm={"password": UFM_PASSWORD, "ca": (UFM_DIRECTORY / "ufm.crt").read_text()})

    shown, typed = api.get("/tenants/erin"), json.loads(hall.tenant("show", "erin", "--json").stdout)
    assert hall.tables(*ports) == [member(int(shown["pkey"], 16))] * 4 + [ALONE] * 4
    hall.assert_islands(ports[:4], ports[4:5], ports[7:], other[6:])
    assert [device.pop("verdict") for device in shown["devices"]] == ["ok"] * 4 and shown == typed
    assert [device["port"] for device in shown["devices"]] == [f"{hca.guid:#018x}" for hca in ports[:4]]

    lab.leaf01.edit({"interface": {B0.port: {"vrf": "spx10100", "link": {"state": {"down": None, "up": {}}}}}})
    api.post("/maintenance/start", {"leaf": "192.0.2.22", "port": "swp4s1", "reason": MARKUP})
    api.post("/maintenance/end", {"leaf": "192.0.2.22", "port": "swp4s1"})
    browse(api, "look")
    lab.assert_fabric(gpu01=[1, 2], alice=[A0, A1], bob=[A2])


def test_the_console_when_empty_slow_failing_and_large(bare, serve):
    browse(serve(), "states")


def test_the_console_draws_a_plane_of_which_it_has_never_heard():
    sh("env", f"HOME={os.environ.get('TMPDIR', '/run/lab')}", "node", CHECKOUT / "tests/console/planes.js")
