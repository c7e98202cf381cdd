"""Mistakes that root makes on a leaf, of which NVUE's configuration shows nothing."""
from .kinds import kind
from .on_leaves import ALL_RAILS, NORTH
from .site import OWN_VLAN, SERVICES, TRANSIT


@kind("kernel")
def master_is_another_vrf(site, chance):
    port = site.pick(chance, "rail", *NORTH)
    site.by_hand(port.leaf, f"ip link set {port.name} master {site.other(chance, port.tenant).vrf}")


@kind("kernel")
def two_ports_without_a_master(site, chance):
    for port in site.strangers(chance, "rail"):
        site.by_hand(port.leaf, f"ip link set {port.name} nomaster")


@kind("kernel")
def master_is_the_bridge(site, chance):
    for port in site.strangers(chance, "rail"):
        site.by_hand(port.leaf, f"ip link set {port.name} master br_default")


@kind("kernel")
def vlan_added(site, chance):
    port = site.pick(chance, *NORTH)
    flags = chance.choice(["", "", "pvid untagged", "pvid", "untagged"])
    site.by_hand(port.leaf, f"bridge vlan add dev {port.name} vid {site.other(chance, port.tenant).vlan} {flags}")


@kind("kernel")
def own_vlan_added_twice(site, chance):
    vlan = chance.choice([1, OWN_VLAN])
    for port in site.strangers(chance, *NORTH):
        site.by_hand(port.leaf, f"bridge vlan add dev {port.name} vid {vlan}")


@kind("kernel")
def tunnels_swapped(site, chance):
    a, b = chance.sample(site.tenants, 2)
    site.by_hand(chance.choice(list(site.leaves)), *(
        f"bridge vlan {verb} dev vxlan48 vid {vlan} tunnel_info id {vni}" for verb, vlan, vni in [
            ("del", a.vlan, a.l2vni), ("del", b.vlan, b.l2vni), ("add", a.vlan, b.l2vni), ("add", b.vlan, a.l2vni)]))


@kind("kernel")
def route_out_of_a_strangers_port(site, chance):
    own, theirs = site.strangers(chance, "rail", one_leaf=True)
    hop = chance.choice(["", f"via {theirs.rail.nic_ip} "])
    site.by_hand(own.leaf, f"ip route add {theirs.rail.nic_ip}/32 vrf {own.tenant.vrf} {hop}dev {theirs.name}")


@kind("kernel")
def route_into_a_vrf(site, chance):
    a, b = chance.sample(site.tenants, 2)
    prefix = chance.choice([ALL_RAILS, "0.0.0.0/0", "203.0.113.0/24"])
    site.by_hand(chance.choice(list(site.leaves)), f"ip route add {prefix} vrf {a.vrf} dev {b.vrf}")


@kind("kernel")
def routes_through_an_own_vrf(site, chance):
    (a, b), middle = chance.sample(site.tenants, 2), chance.choice([SERVICES, TRANSIT])
    site.by_hand(chance.choice(list(site.leaves)), f"ip route add 0.0.0.0/0 vrf {a.vrf} dev {middle}",
                 f"ip route add {ALL_RAILS} vrf {middle} dev {b.vrf}")


@kind("kernel")
def rule_to_a_strangers_table(site, chance):
    """One that comes after the VRFs' rule is never reached."""
    own, theirs = site.strangers(chance, "rail")
    selector = chance.choice(["", f"to {theirs.rail.nic_ip}/32 ", f"from {own.rail.nic_ip}/32 "])
    site.by_hand(own.leaf, f"ip rule add pref {chance.choice([100, 300, 999, 2000])} "
                           f"iif {chance.choice([own.name, own.tenant.vrf])} {selector}lookup {theirs.tenant.vrf}")


@kind("kernel")
def link_set_down(site, chance):
    port = site.pick(chance, "rail", *NORTH)
    site.by_hand(port.leaf, f"ip link set {port.name} down")
