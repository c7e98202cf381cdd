"""Makes routes and rules carry packets from one VRF's namespace to another's, or to another VRF's VNI."""
import itertools
from collections import defaultdict

from lab.node import sh
from lab.standins.nvue import vrfs
from lab.standins.nvue.kernel import DEFAULT_MTU, MAPPED, VRF_RULE, Kernel, Link, Route, Rule

# Marks what is made here, so that it can be flushed.
PROTOCOL = 99
# A device without ARP sends to its own address, so both ends of a veth get this one.
MAC = "02:00:00:00:ff:01"
UNUSED_VNIS = 16_700_000


class Crossings:
    """The devices stay until one of their VRFs goes, since deleting one is slow."""

    def __init__(self) -> None:
        self.serial = itertools.count(1000)
        self.veths: dict[tuple[str, str], int] = {}
        self.tunnels: dict[tuple[str, str, int], int] = {}
        self.commands: dict[tuple[str, int], list[str]] = {}

    def forget(self, vrf: str) -> None:
        self.veths = {ends: number for ends, number in self.veths.items() if vrf not in ends}
        self.tunnels = {key: number for key, number in self.tunnels.items() if key[0] != vrf}
        self.commands = {key: commands for key, commands in self.commands.items() if key[0] != vrf}

    def veth(self, source: str, target: str) -> int:
        """Its ends are outN and inN."""
        if (source, target) not in self.veths:
            number = self.veths[source, target] = next(self.serial)
            vrfs.ip(source, f"link add out{number} up arp off address {MAC} mtu {DEFAULT_MTU} type veth "
                            f"peer name in{number} address {MAC} mtu {DEFAULT_MTU} netns {vrfs.namespace(target)}")
            vrfs.ip(target, f"link set in{number} up arp off")
        return self.veths[source, target]

    def tunnel(self, kernel: Kernel, vrf: str, remote: str, vni: int) -> str:
        """It only sends.  Its own VNI must be free, so the real one is in its forwarding entry."""
        key = vrf, remote, vni
        if key not in self.tunnels:
            self.tunnels[key] = next(self.serial)
            name, mac = f"far{self.tunnels[key]}", vrfs.router_mac(remote)
            vrfs.ip("default", f"link add {name} mtu {DEFAULT_MTU} type vxlan id {UNUSED_VNIS + self.tunnels[key]} "
                               f"{vrfs.TUNNEL} local {kernel.vtep}", f"link set {name} netns {vrfs.namespace(vrf)}")
            vrfs.ip(vrf, f"link set {name} up", *(f"neighbour add {via} lladdr {mac} dev {name} nud permanent"
                                                  for via in (remote, f"{MAPPED}{remote}")))
            sh("bridge", *vrfs.inside(vrf), "fdb", "add", mac, "dev", name, "dst", remote, "vni", vni, "self")
        return f"far{self.tunnels[key]}"

    def plan_route(self, kernel: Kernel, route: Route, commands: dict[str, list[str]]) -> None:
        add = f"route replace {route.prefix} proto {PROTOCOL}"
        if not route.device:
            commands[route.vrf].append(f"route replace blackhole {route.prefix} proto {PROTOCOL}")
            return
        link, target = kernel.links[route.device], kernel.vrf_of(route.device)
        hop = f"via {route.via} dev {route.device} onlink" if route.via else f"dev {route.device}"
        if route.vni or link.parent == "br_l3vni":
            vni = route.vni or kernel.links.get("vxlan99", Link()).vnis[link.tag]
            commands[route.vrf].append(
                f"{add} via {route.via} dev {self.tunnel(kernel, route.vrf, route.vtep, vni)} onlink")
        elif target == route.vrf and link.kind == "vrf":
            commands[route.vrf].append(f"route replace blackhole {route.prefix} proto {PROTOCOL}")
        elif target == route.vrf:
            commands[route.vrf].append(f"{add} {hop}")
        else:
            # Over there, a table for this veth alone sends the packet out of the device, or on to the VRF's table.
            number = self.veth(route.vrf, target)
            commands[route.vrf].append(f"{add} dev out{number}")
            commands[target] += [
                f"rule add pref 1 iif in{number} lookup {number} protocol {PROTOCOL}",
                f"route replace throw {route.prefix} table {number} proto {PROTOCOL}" if link.kind == "vrf"
                else f"{add} table {number} {hop}"]

    def plan_rule(self, kernel: Kernel, rule: Rule, commands: dict[str, list[str]]) -> None:
        """A VRF's table ends in an unreachable route, so a packet of a VRF never gets to a later rule."""
        source = kernel.vrf_of(rule.incoming)
        if source == rule.vrf or (rule.priority > VRF_RULE and source != "default"):
            return
        number = self.veth(source, rule.vrf)
        selectors = {"from": rule.source, "to": rule.target, "iif": "" if rule.incoming == source else rule.incoming}
        commands[source] += [
            f"route replace default dev out{number} table {number} proto {PROTOCOL}",
            f"rule add pref {rule.priority} {' '.join(f'{key} {value}' for key, value in selectors.items() if value)} "
            f"lookup {number} protocol {PROTOCOL}"]

    def follow(self, kernel: Kernel, routes: list[Route], anew: bool) -> None:
        """'anew' is for when devices have changed, since the kernel then drops routes by itself."""
        by_family: dict[int, dict[str, list[str]]] = {4: defaultdict(list), 6: defaultdict(list)}
        for route in routes:
            self.plan_route(kernel, route, by_family[route.family])
        for rule in kernel.rules:
            self.plan_rule(kernel, rule, by_family[4])
        commands = {(vrf, family): lines for family, by_vrf in by_family.items() for vrf, lines in by_vrf.items()}
        for vrf, family in commands.keys() | self.commands.keys():
            if anew or commands.get((vrf, family)) != self.commands.get((vrf, family)):
                vrfs.ip(vrf, f"route flush table all proto {PROTOCOL}", family=family)
                vrfs.ip(vrf, f"rule flush protocol {PROTOCOL}", family=family)
                vrfs.ip(vrf, *dict.fromkeys(commands.get((vrf, family), [])), family=family)
        self.commands = commands
