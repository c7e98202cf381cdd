"""The routes that a switch's FRR would install and the lab's cannot, since they cross from one namespace to another."""
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network
from typing import Iterator, Optional

from lab.standins.nvue.bgp import Instance
from lab.standins.nvue.config import Tree, at
from lab.standins.nvue.kernel import Kernel, Route


@dataclass(frozen=True)
class Static:
    """'via' is an address, a device or 'blackhole'.  An address is looked up in 'via_vrf'."""
    vrf: str
    prefix: str
    via: str
    via_vrf: str


def read_statics(config: Tree) -> list[Static]:
    return [Static(name, prefix, via, hop.get("vrf", name)) for name, vrf in config["vrf"].items()
            for prefix, route in at(vrf, "router", "static").items() for via, hop in at(route, "via").items()]


def resolve(static: Static, kernel: Kernel, known: list[Route]) -> Optional[Route]:
    """zebra does not install a route whose next hop it cannot reach."""
    if static.via == "blackhole":
        return Route(static.vrf, static.prefix, protocol="static")
    if not static.via[0].isdigit() and ":" not in static.via:
        usable = static.via in kernel.links and kernel.is_up(static.via)
        return Route(static.vrf, static.prefix, static.via, protocol="static") if usable else None
    for route in sorted(known, key=lambda route: -ip_network(route.prefix).prefixlen):
        if route.vrf == static.via_vrf and ip_address(static.via) in ip_network(route.prefix):
            return replace(route, vrf=static.vrf, prefix=static.prefix, via=route.via or static.via, protocol="static")
    return None


def leaked(instances: dict[str, Instance], routes: list[Route], names_vrf: bool) -> Iterator[Route]:
    """A leaked route is not leaked on.  With 'names_vrf', a connected one points at its VRF and not at its port."""
    for name, instance in instances.items():
        for route in routes:
            source = {"kernel": "connected"}.get(route.protocol, route.protocol)
            if route.vrf not in instance.families[route.family].from_vrfs or route.vrf not in instances:
                continue
            if source == "bgp" or source in instances[route.vrf].families[route.family].redistributes:
                by_vrf = not route.device or (source == "connected" and names_vrf)
                yield replace(route, vrf=name, device=route.vrf if by_vrf else route.device, protocol="bgp")


def derive(kernel: Kernel, instances: dict[str, Instance], statics: list[Static], learned: list[Route],
           names_vrf: bool) -> list[Route]:
    """Those made by hand, the static and the leaked ones, and those with a downstream VNI."""
    connected = kernel.connected()
    resolved = [route for static in statics if (route := resolve(static, kernel, [*connected, *learned]))]
    best: dict[tuple[str, str], Route] = {}
    # In the order of their administrative distance.
    for route in [*connected, *kernel.routes, *resolved, *learned,
                  *leaked(instances, [*connected, *resolved, *learned], names_vrf)]:
        best.setdefault((route.vrf, route.prefix), route)
    installed = {*connected, *(route for route in learned if not route.vni)}
    return [route for route in best.values() if route not in installed]


def to_advertise(vrf: str, instance: Instance, derived: list[Route]) -> list[Route]:
    """FRR never gives back to EVPN what came from there."""
    return [route for route in derived if route.vrf == vrf and (
        (route.protocol == "bgp" and not route.onlink)
        or (route.protocol == "static" and "static" in instance.families[route.family].redistributes))]
