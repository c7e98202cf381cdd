"""Mistakes on the leaves, made through NVUE."""
from lab import faults
from lab.layout import LEAVES, POD
from lab.standins.nvue.bgp import in_target
from lab.standins.nvue.config import difference

from .kinds import KINDS, kind
from .site import (BRIDGE, CABLES, HYPERVISOR, OWN_VLAN, SERVICES, SERVICES_VNI, SUBINTERFACE_TAG, TRANSIT, UNICAST)

NORTH = ("access", "trunk")
ALL_RAILS = "172.16.0.0/12"
FREE_VNI = 7777


def in_vrf(site, leaf, name, vrf):
    return {f"interface {name} {'vrf' if site.leaves[leaf].schema.new else 'ip vrf'}": vrf}


def on_bridge(name, members):
    return {f"interface {name} bridge": None, f"interface {name} {BRIDGE}": members}


def new_vni(vrf, vni):
    return {f"vrf {vrf} evpn vni": None, f"vrf {vrf} evpn vni {vni}": {}}


def imports(site, leaf, vrf, *sources):
    return {f"vrf {vrf} {UNICAST} route-import from-vrf": {**site.on(leaf), "list": dict.fromkeys(sources, {})}}


def targets(vrf, way, *names):
    return {f"vrf {vrf} router bgp {way} route-target": dict.fromkeys(names, {})}


def static(vrf, prefix, via, /, **hop):
    return {f"vrf {vrf} router static {prefix}": {"address-family": "ipv4-unicast", "via": {via: hop}}}


def svi(site, leaf, tenant, vrf):
    name = f"vlan{tenant.vlan}"
    return {f"interface {name}": {"type": "svi", "vlan": tenant.vlan,
                                  **site.leaves[leaf].schema.layer3(vrf, {f"10.{tenant.vlan}.0.1/24": {}})}}


def subinterface(port, tag):
    return {f"interface {port.name}.{tag}": {"type": "sub", "base-interface": port.name, "vlan": tag}}


@kind("nvue")
def port_in_another_vrf(site, chance):
    port = site.pick(chance, "rail")
    site.nv(port.leaf, in_vrf(site, port.leaf, port.name, site.other(chance, port.tenant).vrf))


@kind("nvue")
def two_ports_in_an_own_vrf(site, chance):
    vrf = chance.choice([None, SERVICES, TRANSIT, "spxpark"])
    for port in site.strangers(chance, "rail"):
        site.nv(port.leaf, in_vrf(site, port.leaf, port.name, vrf))


@kind("nvue")
def north_port_routed_in_a_vrf(site, chance):
    port = site.pick(chance, *NORTH)
    site.nv(port.leaf, site.routed(port.leaf, port.name, chance.choice(site.tenants).vrf,
                                   f"10.{SUBINTERFACE_TAG}.0.1/24"))


@kind("nvue")
def rail_in_a_vlan(site, chance):
    port = site.pick(chance, "rail")
    site.nv(port.leaf, site.bare(port.leaf, port.name),
            on_bridge(port.name, {"access": site.other(chance, port.tenant).vlan}))


@kind("nvue")
def vnis_swapped(site, chance):
    a, b = chance.sample(site.tenants, 2)
    site.nv(chance.choice(list(site.leaves)), new_vni(a.vrf, b.vni), new_vni(b.vrf, chance.choice([a.vni, FREE_VNI])))


@kind("nvue")
def vni_changed(site, chance):
    site.nv(chance.choice(list(site.leaves)), new_vni(chance.choice(site.tenants).vrf, FREE_VNI + 1))


@kind("nvue")
def import_from_a_tenants_vrf(site, chance):
    a, b = chance.sample(site.tenants, 2)
    for leaf in site.some_leaves(chance):
        site.nv(leaf, imports(site, leaf, a.vrf, b.vrf))


@kind("nvue")
def chain_of_imports(site, chance):
    """FRR does not leak a leaked route on, unless it has been through EVPN in between."""
    a, b = chance.sample(site.tenants, 2)
    middle = chance.choice([SERVICES, TRANSIT])
    for leaf in site.some_leaves(chance):
        site.nv(leaf, imports(site, leaf, a.vrf, middle), imports(site, leaf, middle, b.vrf))


@kind("nvue")
def import_of_a_route_target(site, chance):
    a, b = chance.sample(site.tenants, 2)
    theirs = f"{chance.choice(['ANY', *(in_target(POD.switches[leaf].asn) for leaf in LEAVES)])}:{b.vni}"
    site.nv(chance.choice(list(site.leaves)), targets(a.vrf, "route-import from-evpn", "auto", theirs))


@kind("nvue")
def export_of_a_route_target(site, chance):
    a, b = chance.sample(site.tenants, 2)
    site.nv(chance.choice(list(site.leaves)), targets(a.vrf, "route-export to-evpn", "auto", f"65000:{b.vni}"))


@kind("nvue")
def one_route_target_for_two(site, chance):
    a, b = chance.sample(site.tenants, 2)
    for leaf in site.leaves:
        site.nv(leaf, targets(a.vrf, "route-export to-evpn", "auto", "65000:1"),
                targets(b.vrf, "route-import from-evpn", "auto", "65000:1"))


@kind("nvue")
def static_route_to_a_strangers_nic(site, chance):
    own, theirs = site.strangers(chance, "rail")
    prefix = chance.choice([f"{theirs.rail.nic_ip}/32", ALL_RAILS, "0.0.0.0/0"])
    site.nv(own.leaf, static(own.tenant.vrf, prefix, theirs.rail.nic_ip, type="ipv4-address", vrf=theirs.tenant.vrf))


@kind("nvue")
def static_route_into_a_vrf(site, chance):
    a, b = chance.sample(site.tenants, 2)
    site.nv(chance.choice(list(site.leaves)),
            static(a.vrf, chance.choice([ALL_RAILS, "0.0.0.0/0"]), b.vrf, type="interface", vrf=b.vrf))


@kind("nvue")
def black_hole(site, chance):
    site.nv(chance.choice(list(site.leaves)),
            static(chance.choice(site.tenants).vrf, ALL_RAILS, "blackhole", type="blackhole"))


def share_by_imports(site, leaf, vrf):
    return [imports(site, leaf, vrf, *(tenant.vrf for tenant in site.tenants)),
            *(imports(site, leaf, tenant.vrf, vrf) for tenant in site.tenants)]


@kind("nvue")
def services_by_imports(site, chance):
    """On one leaf that forwards nothing.  On both, each leaf learns the other's tenants from 'services'."""
    for leaf in site.some_leaves(chance):
        site.nv(leaf, *share_by_imports(site, leaf, SERVICES))


@kind("nvue")
def services_by_route_targets(site, chance):
    for leaf in site.some_leaves(chance):
        site.nv(leaf, targets(SERVICES, "route-import from-evpn", "auto", *(f"ANY:{one.vni}" for one in site.tenants)),
                *(targets(one.vrf, "route-import from-evpn", "auto", f"ANY:{SERVICES_VNI}") for one in site.tenants))


@kind("nvue")
def services_with_a_summary(site, chance):
    """It draws all that it covers into the VRF, which knows the way to every tenant."""
    leaf, vrf = chance.choice(list(site.leaves)), chance.choice([SERVICES, TRANSIT])
    prefix = chance.choice(["0.0.0.0/0", ALL_RAILS, "10.99.0.0/16"])
    site.nv(leaf, *share_by_imports(site, leaf, vrf), static(vrf, prefix, "blackhole", type="blackhole"),
            {f"vrf {vrf} {UNICAST} redistribute static": site.on(leaf)})


@kind("nvue")
def gateways_in_one_vrf(site, chance):
    vrf = chance.choice([None, SERVICES, TRANSIT, site.tenants[0].vrf])
    for tenant in chance.sample(site.tenants, 2):
        leaf = chance.choice(list(site.leaves))
        site.nv(leaf, svi(site, leaf, tenant, vrf))


@kind("nvue")
def gateway_in_a_strangers_vrf(site, chance):
    leaf, (a, b) = chance.choice(list(site.leaves)), chance.sample(site.tenants, 2)
    site.nv(leaf, svi(site, leaf, a, b.vrf))


@kind("nvue")
def gateways_in_their_own_vrfs(site, chance):
    leaf = chance.choice(list(site.leaves))
    site.nv(leaf, *(svi(site, leaf, tenant, tenant.vrf) for tenant in site.tenants))


@kind("nvue")
def wrong_access_vlan(site, chance):
    port = site.pick(chance, "access")
    vlan = chance.choice([site.other(chance, port.tenant).vlan] * 3 + [OWN_VLAN])
    site.nv(port.leaf, {f"interface {port.name} {BRIDGE} access": vlan})


@kind("nvue")
def strangers_vlan_on_a_trunk(site, chance):
    port = site.pick(chance, "trunk")
    site.nv(port.leaf, {f"interface {port.name} {BRIDGE} vlan {site.other(chance, port.tenant).vlan}": {}})


@kind("nvue")
def range_of_vlans_on_a_trunk(site, chance):
    port = site.pick(chance, "trunk")
    site.nv(port.leaf, on_bridge(port.name, {"untagged": "none", "vlan": {
        chance.choice([f"{site.tenants[0].vlan}-{site.tenants[-1].vlan}", f"{port.tenant.vlan},300-302"]): {}}}))


@kind("nvue")
def strangers_native_vlan(site, chance):
    port = site.pick(chance, "trunk")
    site.nv(port.leaf, {f"interface {port.name} {BRIDGE} untagged": site.other(chance, port.tenant).vlan})


@kind("nvue")
def shared_native_vlan(site, chance):
    vlan = chance.choice([None, 1, OWN_VLAN])
    for port in site.strangers(chance, "trunk"):
        site.nv(port.leaf, {f"interface {port.name} {BRIDGE} untagged": vlan})


@kind("nvue")
def native_vlan_of_the_bridge(site, chance):
    port = site.pick(chance, "trunk")
    site.nv(port.leaf, {f"{BRIDGE} untagged": chance.choice(site.tenants).vlan,
                        f"interface {port.name} {BRIDGE} untagged": None})


@kind("nvue")
def own_vlan_on_two_trunks(site, chance):
    for port in site.strangers(chance, "trunk"):
        site.nv(port.leaf, {f"interface {port.name} {BRIDGE} vlan {OWN_VLAN}": {}})


@kind("nvue")
def own_vlan_on_the_hypervisor(site, chance):
    leaf, name = CABLES[HYPERVISOR]
    site.nv(leaf, {f"interface {name} {BRIDGE} vlan {OWN_VLAN}": {}})


@kind("nvue")
def port_without_a_list(site, chance):
    port = site.pick(chance, *NORTH)
    site.nv(port.leaf, on_bridge(port.name, chance.choice([{}, {"untagged": "none"}])))


@kind("nvue")
def l2vnis_swapped(site, chance):
    a, b = chance.sample(site.tenants, 2)
    site.nv(chance.choice(list(site.leaves)),
            {f"{BRIDGE} vlan {one.vlan}": None for one in (a, b)},
            {f"{BRIDGE} vlan {a.vlan} vni {b.l2vni}": {},
             f"{BRIDGE} vlan {b.vlan} vni {chance.choice([a.l2vni, FREE_VNI + 2])}": {}})


def bond(site, *ports):
    return [*(site.bare(port.leaf, port.name) for port in ports),
            {"interface bond1": {"type": "bond", "bond": {"mode": "static", "member": {p.name: {} for p in ports}}}}]


@kind("nvue")
def bond_of_two_tenants(site, chance):
    a, b = site.strangers(chance, *NORTH, one_leaf=True)
    site.nv(a.leaf, *bond(site, a, b), on_bridge("bond1", {"access": a.tenant.vlan}))


@kind("nvue")
def bond_in_a_vrf(site, chance):
    port = site.pick(chance, "rail")
    layer3 = site.leaves[port.leaf].schema.layer3(chance.choice(site.tenants).vrf, {f"{port.rail.gateway}/31": {}})
    site.nv(port.leaf, *bond(site, port), {"interface bond1": layer3})


@kind("nvue")
def subinterface_in_a_vrf(site, chance):
    port = site.pick(chance, "rail", *NORTH)
    layer3 = site.leaves[port.leaf].schema.layer3(site.other(chance, port.tenant).vrf,
                                                  {f"10.{SUBINTERFACE_TAG}.0.1/24": {}})
    site.nv(port.leaf, subinterface(port, SUBINTERFACE_TAG), {f"interface {port.name}.{SUBINTERFACE_TAG}": layer3})


@kind("nvue")
def subinterface_on_the_hypervisor(site, chance):
    """It takes one tenant's tag away from the bridge, and routes it in a VRF."""
    (leaf, name), (a, b) = CABLES[HYPERVISOR], chance.sample(site.tenants, 2)
    site.nv(leaf, {f"interface {name}.{a.vlan}": {
        "type": "sub", "base-interface": name, "vlan": a.vlan,
        **site.leaves[leaf].schema.layer3(b.vrf, {f"10.{a.vlan}.0.1/24": {}})}})


@kind("nvue")
def subinterface_in_a_vlan(site, chance):
    port = site.pick(chance, "rail")
    site.nv(port.leaf, subinterface(port, SUBINTERFACE_TAG),
            on_bridge(f"{port.name}.{SUBINTERFACE_TAG}", {"access": site.other(chance, port.tenant).vlan}))


@kind("nvue")
def port_shut(site, chance):
    port = site.pick(chance, "rail", *NORTH)
    site.nv(port.leaf, {f"interface {port.name} link state": {"up": None, "down": {}}})


@kind("nvue")
def port_described(site, chance):
    port = site.pick(chance, "rail", *NORTH)
    site.nv(port.leaf, {f"interface {port.name}": {"description": "vrf blue", "link": {"mtu": 9000}}})


@kind("lost apply")
def repair_that_was_lost(site, chance):
    """Any of the above is taken back, and NVUE says so, but the kernel goes on as before."""
    before = {name: leaf.state()["applied"] for name, leaf in site.leaves.items()}
    chance.choice([one for one in KINDS if one.place == "nvue"]).make(site, chance)
    for name, leaf in site.leaves.items():
        if change := difference(leaf.state()["applied"], before[name]):
            site.done.append(f"{name}: that is taken back, by an apply that is lost")
            faults.turn_on(name, "apply-is-lost", "once")
            # A patch that empties an object removes it, so the second puts back those that were empty.
            leaf.edit(change, before[name])
