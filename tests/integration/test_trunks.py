"""What the trunks of two tenants' servers share, beside the VLANs in their lists."""
import pytest

from lab import faults
from lab.layout import ADDRESSES, NORTH_PORTS
from lab.node import wait_for
from lab.standins.nvue.config import at, nested
from test_tenant_changes import BRIDGE, pings, port_of

# On one leaf.
SERVERS = {"metal01": "erin", "metal03": "frank"}


def edit_trunks(lab, members):
    lab.leaf01.edit({"interface": {NORTH_PORTS[host][1]: nested([*BRIDGE], members) for host in SERVERS}})


def leaks(lab):
    return [finding["detail"] for finding in lab.report("verify")[1].values() if finding["verdict"] == "leak"]


@pytest.fixture
def trunks(lab, hall):
    rows = [f"{host},0000:01:00.0,{ADDRESSES['leaf01']},{NORTH_PORTS[host][1]},trunk" for host in SERVERS]
    lab.frontend.write("/tmp/trunks.csv", "\n".join(["Server,PCI address,Leaf IP,Leaf port,Role", *rows]))
    lab.onefabric("wiring", "import", "/tmp/trunks.csv", "--bare-metal")
    lab.onefabric("mode", "enforce")
    for host, tenant in SERVERS.items():
        hall.create(tenant, "--planes", "ns")
        hall.tenant("assign", tenant, "--host", host)


@pytest.mark.in_process("planes/test_leaf_transactions.c")
def test_trunks_share_no_untagged_vlan_and_old_ones_lose_it(lab, trunks):
    assert not pings("metal01", 3) and not leaks(lab)
    edit_trunks(lab, {"untagged": None})
    wait_for(lambda: pings("metal01", 3), "a reply in VLAN 1")
    assert ["untagged VLAN 1" in detail for detail in leaks(lab)] == [True, True]
    lab.onefabric("sync")
    assert not pings("metal01", 3) and not leaks(lab)
    assert [at(port_of(lab, host), *BRIDGE) for host in SERVERS] == [
        {"vlan": {vlan: {}}, "untagged": "none"} for vlan in ("100", "101")]


@pytest.mark.in_process("planes/test_leaf_transactions.c")
def test_a_vlan_of_the_operators_stays_and_is_a_leak_if_two_tenants_have_it(lab, trunks):
    edit_trunks(lab, {"untagged": 50})
    applies = lab.applies()
    lab.onefabric("sync")
    wait_for(lambda: pings("metal01", 3), "a reply in VLAN 50")
    assert lab.applies() == applies
    assert ["servers of several tenants" in detail for detail in leaks(lab)] == [True, True]


@pytest.mark.in_process("planes/test_leaf_transactions.c")
def test_an_apply_that_leaves_the_untagged_vlan_running_is_not_done(lab, trunks):
    edit_trunks(lab, {"untagged": None})
    faults.turn_on("leaf01", "apply-is-lost")
    assert lab.report("sync")[0] == 1
    assert ["does not run its applied" in detail for detail in leaks(lab)] == [True, True]
