"""Switches that have nothing but what 'pod plan' wrote carry full-size packets within a tenant, and none across."""
import json

import pytest

from lab.cloud import VNIS
from lab.layout import PLANES, Rail
from lab.node import LabError, wait_for

JUMBO = 9000
CONTEXT = 'CONTEXT=[NETWORK="YES"]\n'
BGP = "nv set vrf default router bgp"


def nic(host, number):
    return [Rail(host, number, plane) for plane in PLANES]


def boot(lab, **nics):
    """Each guest sets itself up from its context.  Returns each tenant's VMs, with their rails."""
    vms = {tenant: [(lab.launch(tenant, rails=rails, extra=CONTEXT), rails) for rails in own]
           for tenant, own in nics.items()}
    for vm_id, _ in sum(vms.values(), []):
        assert lab.one.wait(vm_id, "RUNNING", "BOOT_FAILURE") == "RUNNING"
    return vms


def boot_two_tenants(lab):
    """An even and an odd rail are on two leaves, so a tenant's packets must cross the spine."""
    return boot(lab, alice=[nic("gpu01", 0), nic("gpu02", 1)], bob=[nic("gpu01", 1), nic("gpu02", 0)])


def assert_only_tenants_reach_themselves(lab, vms):
    for (first, rails), (_, far_rails) in vms.values():
        for rail, far in zip(rails, far_rails):
            assert rail.leaf != far.leaf
            lab.wait_to_reach(first, rail, far.nic_ip, JUMBO)
    for plane in PLANES:
        ends = [(tenant, vm_id, rails[plane]) for tenant, own in vms.items() for vm_id, rails in own]
        for tenant in vms:
            strangers = [rail.nic_ip for owner, _, rail in ends if owner != tenant]
            assert not any(map(any, lab.cloud.ping([end[1:] for end in ends if end[0] == tenant], strangers)))
    assert lab.onefabric("verify").stdout.splitlines()[-1].startswith("Isolated: 0 leak(s)")


def test_9000_bytes_cross_the_spine_within_a_tenant_and_only_while_its_mtu_allows(lab):
    vms = boot_two_tenants(lab)
    assert_only_tenants_reach_themselves(lab, vms)
    (vm_id, [rail]), (_, [far]) = vms["alice"]
    # That would do for the packet itself, but not with VXLAN around it.
    lab.spine01.type(f"nv set interface swp1-2s0-1 link mtu {JUMBO}")
    lab.wait_to_reach(vm_id, rail, far.nic_ip)
    assert not lab.reaches(vm_id, rail, far.nic_ip, JUMBO)


@pytest.mark.pod(ipv6=True, planes=2)
def test_two_planes_of_ipv6_keep_tenants_apart_and_verify_finds_a_leak(lab):
    vms = boot_two_tenants(lab)
    assert_only_tenants_reach_themselves(lab, vms)
    (vm_id, [_, rail]), (_, [_, stranger]) = vms["alice"][0], vms["bob"][1]
    leaf, vrfs = lab.cloud.leaves[rail.leaf], [f"spx{vni}" for vni in VNIS.values()]
    leaf.edit({"vrf": {vrf: {"router": {"bgp": {"address-family": {"ipv6-unicast": {"route-import": {"from-vrf": {
        **leaf.schema.on, "list": {other: {}}}}}}}}} for vrf, other in zip(vrfs, reversed(vrfs))}})
    lab.wait_to_reach(vm_id, rail, stranger.nic_ip)
    result = lab.onefabric("verify", "--json", check=False)
    [leak] = json.loads(result.stdout)["proof"]["leaks"]
    assert (result.returncode, leak["tenants"]) == (1, ["alice", "bob"])
    assert f"route to {stranger.nic_ip.removesuffix('1')}/64" in leak["path"]


@pytest.mark.slow
@pytest.mark.pod(planes=2)
def test_two_planes_of_ipv4_keep_tenants_apart(lab):
    assert_only_tenants_reach_themselves(lab, boot_two_tenants(lab))


@pytest.mark.slow
def test_each_wrong_line_breaks_traffic_until_it_is_taken_back(lab):
    (vm_id, [rail]), (_, [far]) = boot(lab, alice=[nic("gpu01", 0), nic("gpu02", 1)])["alice"]
    for switch, line in [(lab.spine01, f"{BGP} peer-group overlay address-family l2vpn-evpn state disabled"),
                         (lab.spine01, f"{BGP} peer-group underlay remote-as 65000"),
                         (lab.leaf01, "nv set interface swp33s0-1 ipv6 state disabled"),
                         (lab.leaf01, "nv set router policy route-map lo rule 10 action deny"),
                         (lab.leaf01, "nv set nve vxlan source address 10.9.9.9"),
                         (lab.leaf02, "nv set interface swp33s0-1 link state down"),
                         (lab.leaf02, "nv set router bgp autonomous-system 4200000000"),
                         (lab.leaf02, "nv set evpn enable off")]:
        lab.wait_to_reach(vm_id, rail, far.nic_ip, JUMBO)
        right = switch.state()["applied"]
        switch.type(line)
        wait_for(lambda: not lab.reaches(vm_id, rail, far.nic_ip), f"'{line}' to break traffic")
        switch.reset(right)
    lab.wait_to_reach(vm_id, rail, far.nic_ip, JUMBO)


def show_in_frr(switch, what):
    return switch.node.run("vtysh", "-d", "bgpd", "-c", f"show {what}").stdout


def test_an_apply_that_frr_refuses_leaves_the_switch_as_it_was(bare):
    spine = bare.spine01

    def all_of_it():
        return spine.state()["applied"], show_in_frr(spine, "running-config"), spine.node.run("ip", "-4", "a").stdout

    before = all_of_it()
    with pytest.raises(LabError, match="bgpd refused"):
        spine.type(f"{BGP} neighbor swp2s0 remote-as 65001\n{BGP} neighbor swp2s1 remote-as internal\n"
                   "nv set interface lo ipv4 address 10.9.9.9/32")
    assert all_of_it() == before
    bare.cloud.await_sessions()


def test_the_order_of_keys_remakes_no_session(bare):
    def backwards(tree):
        return {key: backwards(tree[key]) for key in reversed(tree)} if isinstance(tree, dict) else tree

    def sessions():
        peers = json.loads(show_in_frr(bare.spine01, "bgp neighbors json"))
        return {name: (peer["bgpState"], peer.get("portLocal"), peer.get("portForeign"))
                for name, peer in peers.items()}

    before, applied = sessions(), bare.spine01.state()["applied"]
    assert {state for state, _, _ in before.values()} == {"Established"}
    for config in (applied, backwards(applied)):
        bare.spine01.reset(config)
        assert sessions() == before


@pytest.mark.parametrize("line", ["qos roce enable on", "qos roce mode", "qos roce mode lossles",
                                  "interface swp1s0 link mtu 9216 up", "interface swp1s2 link mtu 9216",
                                  "vrf default router bgp neighbor swp33s0 peer-group absent"])
def test_a_switch_refuses_a_line_that_is_not_of_its_release(bare, line):
    with pytest.raises(LabError):
        bare.leaf01.type(f"nv set {line}")
