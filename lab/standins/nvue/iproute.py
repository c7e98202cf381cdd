"""Prints a switch's kernel as iproute2 does.  It knows only the commands of Printer.run(), spelt in full."""
import itertools
import json
import threading
from ipaddress import ip_interface
from typing import Callable, Iterator

from lab.standins.nvue.config import Tree
from lab.standins.nvue.kernel import VRF_RULE, Kernel, Link, Route, Rule

# What ifupdown2 gives the last route of each VRF.
LAST_METRIC = 4278198272
BRIDGE_PORT = {"state": "forwarding", "priority": 8, "cost": 1, "hairpin": False, "guard": False, "root_block": False,
               "fastleave": False, "learning": True, "flood": True, "proxy_arp": False, "mcast_flood": True,
               "neigh_suppress": False, "vlan_tunnel": False, "isolated": False}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":")) + "\n"


def destination(prefix: str) -> str:
    return "default" if prefix.endswith("/0") else prefix.removesuffix("/128" if ":" in prefix else "/32")


def in_table(vrf: str, otherwise: str = "") -> str:
    """ifupdown2 names each table after its VRF, in /etc/iproute2/rt_tables.d."""
    name = otherwise if vrf == "default" else vrf
    return f"table {name} " if name else ""


def own_data(kernel: Kernel, link: Link) -> Tree:
    by_kind: dict[str, Tree] = {
        "vrf": {"table": link.table},
        "vlan": {"protocol": "802.1Q", "id": link.tag, "flags": ["REORDER_HDR"]},
        "bond": {"mode": link.mode, "miimon": 100, "xmit_hash_policy": "layer3+4", "min_links": 1},
        "bridge": {"forward_delay": 1500, "ageing_time": 180000, "stp_state": 2, "priority": 32768,
                   "vlan_filtering": 1, "vlan_protocol": "802.1Q", "vlan_default_pvid": 1, "mcast_snooping": 0},
        "vxlan": {"external": True, "id": 0, "local": kernel.vtep, "port_range": {"low": 0, "high": 0}, "port": 4789,
                  "learning": False, "ttl": 64, "ageing": 1800, "udp_csum": True}}
    return by_kind[link.kind]


def member_data(kernel: Kernel, link: Link) -> Tree:
    master = kernel.links[link.master]
    if master.kind == "vrf":
        return {"table": master.table}
    if master.kind == "bond":
        return {"state": "ACTIVE", "mii_status": "UP" if link.up else "DOWN", "link_failure_count": 0, "queue_id": 0}
    tunnel = {"learning": False, "neigh_suppress": True, "vlan_tunnel": True} if link.kind == "vxlan" else {}
    return {**BRIDGE_PORT, **tunnel, **({} if link.up else {"state": "disabled"})}


def link_flags(kernel: Kernel, name: str) -> list[str]:
    link = kernel.links[name]
    flags = {"vrf": ["NOARP", "MASTER"], "bond": ["BROADCAST", "MULTICAST", "MASTER"]}.get(
        link.kind, ["LOOPBACK"] if name == "lo" else ["BROADCAST", "MULTICAST"])
    if kernel.master_kind(name) == "bond":
        flags.append("SLAVE")
    if link.protodown and link.up:
        return ["NO-CARRIER", *flags, "UP"]
    if kernel.is_up(name):
        return [*flags, "UP", "LOWER_UP"]
    return ["NO-CARRIER", *flags, "UP", "M-DOWN"] if link.up else flags


def operational_state(kernel: Kernel, name: str) -> str:
    link = kernel.links[name]
    if link.protodown:
        return "DOWN"
    if not kernel.is_up(name):
        return "LOWERLAYERDOWN" if link.up else "DOWN"
    return "UNKNOWN" if name == "lo" or link.kind == "vxlan" else "UP"


def describe_link(kernel: Kernel, name: str, index: int) -> Tree:
    link, is_loopback = kernel.links[name], name == "lo"
    info: Tree = {"info_kind": link.kind, "info_data": own_data(kernel, link)} if link.kind else {}
    if link.master:
        info |= {"info_slave_kind": kernel.master_kind(name), "info_slave_data": member_data(kernel, link)}
    return {"ifindex": index, **({"link": link.parent} if link.parent else {}), "ifname": name,
            "flags": link_flags(kernel, name),
            "mtu": 65575 if link.kind == "vrf" else {"lo": 65536, "eth0": 1500}.get(name, link.mtu),
            "qdisc": "noqueue" if link.kind or is_loopback else "pfifo_fast",
            **({"master": link.master} if link.master else {}), "operstate": operational_state(kernel, name),
            "linkmode": "DEFAULT", "group": "default", "txqlen": 1000,
            "link_type": "loopback" if is_loopback else "ether",
            "address": "00:00:00:00:00:00" if is_loopback else f"44:38:39:22:{index >> 8:02x}:{index & 255:02x}",
            "broadcast": "00:00:00:00:00:00" if is_loopback else "ff:ff:ff:ff:ff:ff",
            **({"proto_down": True, "proto_down_reason": [link.protodown]} if link.protodown else {}),
            "promiscuity": int(kernel.master_kind(name) == "bridge"), "min_mtu": 68, "max_mtu": 65535,
            **({"linkinfo": info} if info else {}), "inet6_addr_gen_mode": "eui64", "num_tx_queues": 1,
            "num_rx_queues": 1, "gso_max_size": 65536, "gso_max_segs": 65535}


def runs(numbers: list[int], continues: Callable[[int], bool]) -> list[tuple[int, int]]:
    """The first and last of each run of numbers, as the kernel compresses them."""
    found: list[tuple[int, int]] = []
    for number in numbers:
        if found and found[-1][1] == number - 1 and continues(number):
            found[-1] = (found[-1][0], number)
        else:
            found.append((number, number))
    return found


def describe_vlans(link: Link) -> Iterator[Tree]:
    def flags(vlan: int) -> list[str]:
        return ["PVID"] * (vlan == link.pvid) + ["Egress Untagged"] * (vlan in link.untagged)

    for first, last in runs(sorted(link.vlans), lambda vlan: flags(vlan) == flags(vlan - 1)):
        yield {"vlan": first, **({"vlanEnd": last} if last > first else {}),
               **({"flags": flags(first)} if flags(first) else {})}


def describe_tunnels(link: Link) -> Iterator[Tree]:
    for first, last in runs(sorted(link.vnis), lambda vlan: link.vnis[vlan] == link.vnis[vlan - 1] + 1):
        if last > first:
            yield {"vlan": first, "vlanEnd": last, "tunid": link.vnis[first], "tunidEnd": link.vnis[last]}
        else:
            yield {"vlan": first, "tunid": link.vnis[first]}


def address_routes(kernel: Kernel) -> Iterator[str]:
    for name, link in kernel.links.items():
        vrf = kernel.vrf_of(name)
        local = in_table(vrf, "local")
        for address in (ip_interface(text) for text in link.addresses if ":" not in text):
            network, source = address.network, f"src {address.ip} "
            if name == "lo" and network.prefixlen < 32:
                yield f"local {network} dev lo {local}proto kernel scope host {source}"
            elif kernel.is_up(name) and network.prefixlen < 32:
                yield f"{network} dev {name} {in_table(vrf)}proto kernel scope link {source}"
            yield f"local {address.ip} dev {name} {local}proto kernel scope host {source}"
            if kernel.is_up(name) and network.prefixlen < 31:
                yield f"broadcast {network.broadcast_address} dev {name} {local}proto kernel scope link {source}"


def ipv6_address_routes(kernel: Kernel) -> Iterator[str]:
    """What the kernel and ifupdown2 add by themselves.  A router also answers to the first address of each prefix."""
    for index, (name, link) in enumerate(kernel.links.items(), 1):
        vrf = kernel.vrf_of(name)
        local = in_table(vrf, "local")
        if link.kind == "vrf" or name == "lo":
            yield f"local ::1 dev {name} {local}proto kernel metric 0 pref medium"
        elif link.has_ipv6 and kernel.is_up(name) and kernel.master_kind(name) in ("", "vrf"):
            own = [text for text in link.addresses if ":" in text]
            for address in map(ip_interface, [*own, f"fe80::4638:39ff:fe22:{index:x}/64"]):
                yield f"{address.network} dev {name} {in_table(vrf)}proto kernel metric 256 pref medium"
                yield f"anycast {address.network[0]} dev {name} {local}proto kernel metric 0 pref medium"
                yield f"local {address.ip} dev {name} {local}proto kernel metric 0 pref medium"
            yield f"multicast ff00::/8 dev {name} {local}proto kernel metric 256 pref medium"
        if link.kind == "vrf":
            yield f"unreachable default dev lo table {name} metric {LAST_METRIC} pref medium"


def next_hop(route: Route) -> str:
    tunnel = f" encap ip id {route.vni} src 0.0.0.0 dst {route.vtep} ttl 0 tos 0 " if route.vni else ""
    via = f"via {'inet6 ' * (':' in route.via and route.family == 4)}{route.via} " if route.via else ""
    return f"{tunnel}{via}dev {route.device} "


def describe_rule(rule: Rule) -> str:
    words = [f"from {destination(rule.source) or 'all'}", rule.target and f"to {destination(rule.target)}",
             rule.incoming and f"iif {rule.incoming}", f"lookup {'main' if rule.vrf == 'default' else rule.vrf}"]
    return " ".join(filter(None, words))


def rules(own: list[Rule], last: list[tuple[int, str]]) -> str:
    """ifupdown2 moves the rule of the local table behind that of the VRFs."""
    usual = [(VRF_RULE, "from all lookup [l3mdev-table]"), (32765, "from all lookup local"),
             (32766, "from all lookup main"), *last]
    found = sorted([*usual, *((rule.priority, describe_rule(rule)) for rule in own)], key=lambda pair: pair[0])
    return "".join(f"{priority}:\t{text}\n" for priority, text in found)


def lines(found: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in found)


class Printer:
    """With 'uses_objects', FRR's routes point at nexthop objects."""

    def __init__(self, uses_objects: bool) -> None:
        self.uses_objects = uses_objects
        # As zebra does, it keeps an object for a while after the last route has gone.
        self.objects: dict[Route, int] = {}
        self.groups: dict[tuple[int, ...], int] = {}
        self.guard = threading.Lock()

    def object_of(self, route: Route) -> int:
        with self.guard:
            hop = Route("", "", route.device, route.via, "", route.onlink, route.vni)
            return self.objects.setdefault(hop, 20 + len(self.objects) + len(self.groups))

    def group_of(self, paths: list[Route]) -> int:
        members = tuple(map(self.object_of, paths))
        with self.guard:
            return self.groups.setdefault(members, 20 + len(self.objects) + len(self.groups))

    def describe_route(self, route: Route) -> str:
        origin = f"proto {route.protocol} " if route.protocol else ""
        by_frr = route.protocol in ("bgp", "static")
        metric = "metric 20 " if by_frr else "metric 1024 " if route.family == 6 else ""
        last = "pref medium" if route.family == 6 else ""
        if not route.device:
            device = "dev lo " if route.family == 6 else ""
            return f"blackhole {destination(route.prefix)} {device}{in_table(route.vrf)}{origin}{metric}{last}"
        number = f"nhid {self.object_of(route)} " if by_frr and self.uses_objects else ""
        scope = "" if route.via or by_frr or route.family == 6 else "scope link "
        return (f"{destination(route.prefix)} {number}{next_hop(route)}{in_table(route.vrf)}{origin}{scope}{metric}"
                + "onlink " * route.onlink + last)

    def describe_paths(self, paths: list[Route]) -> str:
        """Only the underlay has several to one prefix."""
        number = f"nhid {self.group_of(paths)} " if self.uses_objects else ""
        return (f"{destination(paths[0].prefix)} {number}proto bgp metric 20 "
                + "".join(f"\\\tnexthop {next_hop(path)}weight 1 {'onlink ' * path.onlink}" for path in paths))

    def describe_routes(self, routes: list[Route]) -> Iterator[str]:
        for (vrf, _), group in itertools.groupby(sorted(routes), lambda route: (route.vrf, route.prefix)):
            paths = list(group)
            if vrf == "default" and len(paths) > 1:
                yield self.describe_paths(paths)
            else:
                yield from map(self.describe_route, paths)

    def ipv4_routes(self, kernel: Kernel, routes: list[Route]) -> Iterator[str]:
        yield from (f"unreachable default table {vrf} metric {LAST_METRIC} " for vrf in kernel.named("vrf"))
        yield from self.describe_routes(routes)
        yield from address_routes(kernel)

    def describe_objects(self, kernel: Kernel) -> Iterator[str]:
        with self.guard:
            objects = {number: hop for hop, number in self.objects.items()
                       if hop.device in kernel.links and kernel.is_up(hop.device)}
            groups = list(self.groups.items())
        for number, hop in objects.items():
            yield (f"id {number} {next_hop(hop).replace('inet6 ', '')}scope {'link' if hop.via else 'host'} "
                   f"proto zebra {'onlink ' * hop.onlink}")
        for members, number in groups:
            if objects.keys() >= set(members):
                yield f"id {number} group {'/'.join(map(str, members))} proto zebra "

    def run(self, command: str, kernel: Kernel, routes: Callable[[int], list[Route]]) -> str:
        """'routes' gives all of a family but those that come with an address."""
        links = kernel.links.items()
        match command:
            case "ip -json -details link show":
                return compact([describe_link(kernel, name, index) for index, name in enumerate(kernel.links, 1)])
            case "bridge -json -compressvlans vlan show":
                return compact([{"ifname": name, "vlans": list(describe_vlans(link))}
                                for name, link in links if link.vlans])
            case "bridge -json -compressvlans vlan tunnelshow":
                return compact([{"ifname": name, "tunnels": list(describe_tunnels(link))}
                                for name, link in links if link.vnis])
            case "ip -oneline -4 route show table all":
                return lines(self.ipv4_routes(kernel, routes(4)))
            case "ip -oneline -6 route show table all":
                return lines(itertools.chain(self.describe_routes(routes(6)), ipv6_address_routes(kernel)))
            case "ip -oneline nexthop show":
                return lines(self.describe_objects(kernel))
            case "ip -oneline -4 rule show":
                return rules(kernel.rules, [(32767, "from all lookup default")])
            case "ip -oneline -6 rule show":
                return rules([], [])
        raise ValueError(f"the lab's stand-in does not know '{command}'")
