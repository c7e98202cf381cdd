"""The stand-ins for 'ip' and 'bridge' on a leaf print what the datapath runs."""
import json

import pytest

from lab import faults
from lab.layout import ROOT
from lab.node import sh
from scene import A0, A1

pytestmark = pytest.mark.slow


def ask(leaf, command):
    return sh("ssh", "-F", "/dev/null", "-i", ROOT / "leaf_key", "-o", "StrictHostKeyChecking=no",
              "-o", "UserKnownHostsFile=/dev/null", f"onefabric@{leaf.node.address}",
              f"PATH=$PATH:/usr/sbin:/sbin; {command}", check=False)


def master_of(leaf, port):
    links = json.loads(ask(leaf, "ip -json -details link show").stdout)
    return next(link.get("master") for link in links if link["ifname"] == port)


def test_a_leaf_shows_its_vrfs_and_routes(lab):
    vm_id = lab.boot(rails=[A0, A1])
    lab.wait_to_reach(vm_id, A0, A1.gateway)
    assert master_of(lab.leaf01, A0.port) == "spx10100"
    new, old = (ask(leaf, "ip -oneline -4 route show table all").stdout for leaf in (lab.leaf01, lab.leaf02))
    assert f"{A1.nic_ip}/31 nhid " in new
    assert f"{A0.nic_ip}/31 via 10.10.10.1 dev vlan100_l3 table spx10100 proto bgp metric 20 onlink \n" in old
    assert json.loads(ask(lab.leaf01, "bridge -json -compressvlans vlan tunnelshow").stdout) == [
        {"ifname": "vxlan99", "tunnels": [{"vlan": 100, "tunid": 10100}]}]


def test_a_leaf_does_not_show_an_apply_that_was_lost(lab):
    faults.turn_on("leaf01", "apply-is-lost")
    lab.leaf01.edit({"interface": {A0.port: {"vrf": "default"}}})
    assert master_of(lab.leaf01, A0.port) == "spxpark"


def test_a_leaf_refuses_other_arguments(lab):
    assert ask(lab.leaf01, "ip -j link show").returncode == 255
