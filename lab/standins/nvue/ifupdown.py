"""The devices that NVUE and ifupdown2 make of a configuration."""
import itertools
import re
from typing import Iterable

from lab.standins.nvue.config import Schema, Tree, at, expand, untagged_vlan, vlan_numbers
from lab.standins.nvue.kernel import DEFAULT_MTU, Kernel, Link

FIRST_TABLE = 1001
LOOPBACK = ["127.0.0.1/8", "::1/128"]


def new_bridge() -> Link:
    return Link("bridge", vlans={1}, pvid=1, untagged={1})


def add_vrfs(kernel: Kernel, config: Tree, before: Kernel) -> None:
    """A VRF keeps its table for as long as it lives."""
    names = ["mgmt", *(name for name in config["vrf"] if name not in ("default", "mgmt"))]
    tables = {name: before.links[name].table for name in names if name in before.links}
    taken = set(tables.values())
    free = (table for table in itertools.count(FIRST_TABLE) if table not in taken)
    for name in names:
        kernel.links[name] = Link("vrf", addresses=list(LOOPBACK), table=tables.get(name) or next(free))


def add_l3vnis(kernel: Kernel, config: Tree, schema: Schema) -> None:
    for name, vrf in config["vrf"].items():
        vnis = list(at(vrf, "evpn", "vni"))
        if not vnis or not schema.is_on(at(vrf, "evpn")):
            continue
        # NVUE picks this VLAN itself.  It is of another bridge, so br_default may have the same number.
        vlan = kernel.links[name].table - FIRST_TABLE + 98
        kernel.links.setdefault("br_l3vni", new_bridge()).vlans.add(vlan)
        tunnel = kernel.links.setdefault("vxlan99", Link("vxlan", master="br_l3vni"))
        tunnel.vlans.add(vlan)
        tunnel.vnis[vlan] = int(vnis[0])
        kernel.links[f"vlan{vlan}_l3"] = Link("vlan", master=name, parent="br_l3vni", tag=vlan)


def add_l2vnis(kernel: Kernel, config: Tree) -> None:
    routed = set(kernel.links.get("vxlan99", Link()).vnis.values())
    vnis = {vlan: int(vni) for key, value in at(config, "bridge", "domain", "br_default", "vlan").items()
            for vlan in vlan_numbers([key]) for vni in at(value, "vni") if int(vni) not in routed}
    if vnis:
        kernel.links["vxlan48"] = Link("vxlan", master="br_default", vlans=set(vnis), vnis=vnis)


def join_bridge(link: Link, config: Tree, name: str) -> None:
    """A trunk without a list has all of the bridge's VLANs."""
    own = at(config, "interface", name, "bridge", "domain", "br_default")
    link.master = "br_default"
    if "access" not in own:
        link.vlans = (vlan_numbers(at(own, "vlan"))
                      or vlan_numbers(at(config, "bridge", "domain", "br_default", "vlan")) or {1})
    if untagged := untagged_vlan(config, name):
        link.pvid = int(untagged)
        link.vlans.add(link.pvid)
        link.untagged = {link.pvid}


def new_interface(name: str, interface: Tree) -> Link:
    if match := re.fullmatch(r"vlan(\d+)", name):
        return Link("vlan", parent="br_default", tag=int(interface.get("vlan", match[1])))
    if match := re.fullmatch(r"(.+)\.(\d+)", name):
        return Link("vlan", parent=match[1], tag=int(match[2]))
    if "bond" in interface:
        return Link("bond", mode="balance-xor" if at(interface, "bond", "mode") == "static" else "802.3ad")
    return Link()


def add_interfaces(kernel: Kernel, config: Tree, schema: Schema) -> None:
    links = kernel.links
    for name, interface in config["interface"].items():
        link = new_interface(name, interface)
        if at(interface, "link", "breakout") or (name not in links and not link.kind):
            continue
        link.up = "down" not in at(interface, "link", "state")
        link.addresses = [*(LOOPBACK if name == "lo" else []), *schema.addresses_of(interface)]
        link.mtu, link.has_ipv6 = int(at(interface, "link", "mtu") or DEFAULT_MTU), schema.has_ipv6(interface)
        if "br_default" in at(interface, "bridge", "domain") and schema.vrf_of(interface) == "default":
            join_bridge(link, config, name)
        elif schema.vrf_of(interface) != "default":
            link.master = schema.vrf_of(interface)
        links[name] = link
    for name in kernel.named("bond"):
        for key in at(config, "interface", name, "bond", "member"):
            for member in links.keys() & expand(key):
                links[member] = Link(up="down" not in at(config, "interface", member, "link", "state"), master=name)


def build(config: Tree, schema: Schema, ports: Iterable[str], before: Kernel) -> Kernel:
    """'ports' are those that the switch has.  One that the configuration does not name is down."""
    kernel = Kernel(schema.vtep_of(config), {name: Link(up=False) for name in ("lo", "eth0", *ports)})
    add_vrfs(kernel, config, before)
    add_interfaces(kernel, config, schema)
    for name in kernel.links.keys() & before.links.keys():
        kernel.links[name].protodown = before.links[name].protodown
    if schema.is_on(at(config, "nve", "vxlan")):
        add_l3vnis(kernel, config, schema)
        add_l2vnis(kernel, config)
    for name in kernel.named("vxlan"):
        kernel.links[name].mtu = int(at(config, "nve", "vxlan", "mtu") or DEFAULT_MTU)
    svis = {link.tag for link in kernel.links.values() if link.parent == "br_default"}
    if svis or kernel.members("br_default") or "br_default" in at(config, "bridge", "domain"):
        kernel.links["br_default"] = new_bridge()
        kernel.links["br_default"].vlans |= svis
    for name in kernel.named("vlan"):
        if kernel.links[name].parent not in kernel.links:
            del kernel.links[name]
    return kernel
