"""A front-end keeps to its own oned, whatever zone 'onezone set' has chosen."""
import sys

import pytest

from lab.layout import ADDRESSES
from lab.node import wait_for
from lab.opennebula import PASSWORD, OpenNebula
from scene import A0, LOW

OTHER_PORT = 2643
OTHER_ZONE = f"http://{ADDRESSES['frontend']}:{OTHER_PORT}/RPC2"
CHOICE = "/var/lib/one/.one/one_endpoint"


@pytest.fixture
def other_zone(lab):
    """Another oned, with the same users' passwords and ids of its own."""
    lab.frontend.start("zone", sys.executable, "-m", "lab.standins.oned.server", OTHER_PORT, user="oneadmin")
    lab.undo.callback(lab.frontend.stop, "zone")
    other = OpenNebula(f"oneadmin:{PASSWORD}", OTHER_ZONE)

    def answers():
        try:
            return other.call("system.version")
        except OSError:
            return None

    wait_for(answers, "the other zone")
    return other


def test_the_gate_and_the_command_do_not_follow_onezone_set(lab, other_zone):
    lab.run_on = "frontend"
    lab.configure("")
    tenants = lab.onefabric("tenant", "list").stdout
    newest = lab.one.call("vm.allocate", "CPU=1\nMEMORY=64", True)
    lab.vms.append(newest)
    for _ in range(newest + 2):
        other_zone.call("vm.allocate", "CPU=1\nMEMORY=64", True)
    lab.replace(lab.frontend, CHOICE, f"{OTHER_ZONE}\n", 0o600)

    lab.boot("alice", LOW, [A0])
    lab.assert_fabric(gpu01=[1], alice=[A0])
    assert lab.onefabric("tenant", "list").stdout == tenants
    asked = lab.frontend.run("env", f"ONE_XMLRPC={OTHER_ZONE}", "onefabric", "tenant", "list", user="oneadmin")
    assert "alice" in tenants and "alice" not in asked.stdout


def test_a_front_end_finds_its_oned_on_another_port(lab, other_zone):
    conf = f"{lab.cloud.frontend.etc}/oned.conf"
    lab.replace(lab.frontend, conf, f'PORT = {OTHER_PORT}\nLISTEN_ADDRESS = "{ADDRESSES["frontend"]}"\n', 0o644)
    assert "alice" not in lab.onefabric("tenant", "list").stdout
    lab.replace(lab.frontend, conf, None)
    assert "alice" in lab.onefabric("tenant", "list").stdout
