"""Makes the lab's namespaces and FRR carry packets as a switch would that runs a configuration."""
import copy
import json
import socket
from pathlib import Path
from typing import NamedTuple, Optional

from lab import faults
from lab.node import sh
from lab.standins.nvue import bgp, bridging, by_hand, frr, ifupdown, lldp, routing, underlay, vrfs
from lab.standins.nvue.config import Schema, Tree, at, untagged_vlan
from lab.standins.nvue.crossings import Crossings
from lab.standins.nvue.kernel import Kernel, Link, Route
from lab.standins.nvue.tagging import Tagger


class Setting(NamedTuple):
    """Of a port, an SVI, a bond or a subinterface."""
    vrf: str = "default"
    addresses: tuple[str, ...] = ()
    up: bool = False
    routes: bool = True
    has_ipv6: bool = True
    mtu: int = 0
    vtep: str = ""


class Running(NamedTuple):
    """All that a configuration makes."""
    identity: underlay.Identity
    instances: dict[str, bgp.Instance]
    statics: list[routing.Static]
    kernel: Kernel
    policy: list[underlay.Part]
    parts: list[underlay.Part]


def learned_routes(vrf: str, family: int) -> list[Tree]:
    """As 'ip' has them, with one for each path."""
    shown = sh("ip", *vrfs.inside(vrf), f"-{family}", "-j", "route", "show", "proto", "bgp", check=False).stdout
    return [route | path for route in json.loads(shown or "[]") for path in route.get("nexthops", [{}])]


def bridge_in_use(config: Tree, port: str) -> Tree:
    """As the operational data has it, with the untagged VLAN that a trunk has inherited."""
    bridge: Tree = copy.deepcopy(at(config, "interface", port, "bridge"))
    if (untagged := untagged_vlan(config, port)) and "access" not in bridge["domain"]["br_default"]:
        bridge["domain"]["br_default"]["untagged"] = int(untagged)
    return bridge


class Datapath:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.kernel = Kernel()
        self.namespaces: set[str] = set()
        self.devices: dict[str, Setting] = {}
        self.bridged: dict[str, Tree] = {}
        self.instances: dict[str, bgp.Instance] = {}
        self.statics: list[routing.Static] = []
        self.derived: list[Route] = []
        self.loopback: set[str] = set()
        self.underlay = underlay.Underlay()
        self.speaker = bgp.Speaker()
        self.tagger = Tagger()
        self.bridges = bridging.Bridges()
        self.crossings = Crossings()

    def ports(self) -> list[str]:
        """A cable may be plugged in or pulled while the leaf runs, if its port is in the default VRF."""
        moved = {name for name in self.kernel.named("") if self.devices.get(name, Setting()).vrf != "default"}
        here = {path.name for path in Path("/sys/class/net").glob("swp*") if "." not in path.name}
        return sorted(moved | here)

    def describe(self, config: Tree) -> Kernel:
        return ifupdown.build(config, self.schema, self.ports(), self.kernel)

    def set_device(self, name: str, wanted: Setting) -> None:
        place = self.devices.get(name, Setting()).vrf
        if place != wanted.vrf:
            vrfs.ip(place, f"link set {name} netns {vrfs.namespace(wanted.vrf)}")
        # The kernel does not know that the tagger has a port, and would route its frames as well.
        vrfs.tune(wanted.vrf, {f"ipv4/conf/{name}/forwarding": int(wanted.routes), f"ipv6/conf/{name}/accept_dad": 0,
                               f"ipv6/conf/{name}/disable_ipv6": int(not wanted.routes or not wanted.has_ipv6)})
        mac = f"address {vrfs.router_mac(wanted.vtep)}" if wanted.vtep else ""
        vrfs.ip(wanted.vrf, f"address flush dev {name} scope global",
                f"link set {name} {mac} mtu {wanted.mtu} arp {'on' if wanted.routes else 'off'} "
                f"{'up' if wanted.up else 'down'}",
                *(f"address add {address} dev {name}" for address in wanted.addresses
                  if wanted.routes or ":" not in address))
        self.devices[name] = wanted

    def follow_loopback(self, kernel: Kernel) -> None:
        wanted = set(kernel.links["lo"].addresses) - set(ifupdown.LOOPBACK)
        vrfs.ip("default", *(f"address delete {address} dev lo" for address in self.loopback - wanted),
                *(f"address add {address} dev lo" for address in wanted - self.loopback))
        self.loopback = wanted

    def follow_devices(self, kernel: Kernel) -> None:
        svis, routed = bridging.svis(kernel), bridging.routed_taps(kernel)
        names = [*self.ports(), *svis, *routed]
        vrfs.ip("default", *(f"link delete {bridging.svi_end(name)}" for name in bridging.svis(self.kernel)
                             if name not in svis),
                *(f"link add {name} type veth peer {bridging.svi_end(name)}"
                  for name in svis if name not in self.devices))
        self.tagger.follow_taps(routed | {name: tap for name, (_, tap) in bridging.bridged_taps(kernel).items()})
        self.devices = {name: self.devices.get(name, Setting()) for name in names}
        for name in names:
            link = kernel.links[name]
            wanted = Setting(kernel.vrf_of(name), tuple(link.addresses), kernel.is_up(name) and not link.protodown,
                             kernel.master_kind(name) in ("", "vrf"), link.has_ipv6, link.mtu, kernel.vtep)
            if wanted != self.devices[name]:
                self.set_device(name, wanted)
        self.tagger.follow_ports({name: setting.vrf for name, setting in self.devices.items()})

    def follow_routes(self, learned: list[Route], anew: bool) -> None:
        derived = routing.derive(self.kernel, self.instances, self.statics, learned, names_vrf=self.schema.new)
        self.crossings.follow(self.kernel, derived, anew)
        self.derived = derived
        for name in self.speaker.vnis:
            self.speaker.tell(name, self.instances[name], routing.to_advertise(name, self.instances[name], derived))

    def run(self, kernel: Kernel) -> None:
        wanted = set(kernel.named("vrf")) - {"mgmt"}
        for name in wanted - self.namespaces:
            vrfs.add(name)
            self.namespaces.add(name)
        self.bridges.prune(kernel)
        self.follow_loopback(kernel)
        self.speaker.follow_vnis(self.instances, kernel)
        self.follow_devices(kernel)
        self.bridges.follow(kernel)
        self.kernel = kernel
        self.follow_routes([], anew=True)
        for name in self.namespaces - wanted:
            self.crossings.forget(name)
            self.namespaces.remove(name)
            vrfs.delete(name)

    def become(self, wanted: Running) -> None:
        if wanted.identity != self.underlay.identity:
            self.speaker.disconnect_all()
            self.underlay.restart(wanted.identity)
            self.speaker.asn = wanted.identity.asn
        self.instances, self.statics = wanted.instances, wanted.statics
        self.run(wanted.kernel)
        self.underlay.follow(wanted.policy, wanted.parts)

    def follow(self, config: Tree) -> None:
        """Whatever was changed by hand is lost, but a port stays in protodown.  What fails is taken back."""
        wanted = Running(underlay.read_identity(config, self.schema), bgp.read_instances(config, self.schema),
                         routing.read_statics(config), self.describe(config),
                         *underlay.read_parts(config, self.schema))
        before = Running(self.underlay.identity, self.instances, self.statics, self.kernel,
                         list(self.underlay.policy), list(self.underlay.parts))
        try:
            self.become(wanted)
        except Exception:
            for port in self.ports():
                before.kernel.links.setdefault(port, Link(up=False))
            self.become(before)
            raise
        self.bridged = {name: bridge for name in self.devices if (bridge := bridge_in_use(config, name))}

    def change_by_hand(self, commands: list[str]) -> None:
        kernel = copy.deepcopy(self.kernel)
        for command in commands:
            by_hand.run(kernel, command)
        self.run(kernel)

    def forget_protodown(self) -> None:
        for link in self.kernel.links.values():
            link.protodown = ""

    def converge(self) -> list[str]:
        """Makes the routes that rest on what BGP has learned.  Returns all that came from other switches."""
        learned = self.speaker.learned(self.kernel)
        self.follow_routes(learned, anew=False)
        known = json.loads(frr.run("zebra", "show evpn vni json") or "{}")
        peers = {vni: at(known, str(vni), "numRemoteVteps") for vni in self.bridges.vnis.values()}
        return sorted(map(str, [*learned, *self.routes(4), *self.routes(6), *peers.items()]))

    def routes(self, family: int) -> list[Route]:
        """Those that FRR has put into the namespaces, and the derived ones."""
        found = [Route("default", route["dst"], route["dev"], route.get("gateway") or route["via"]["host"], "bgp",
                       onlink="onlink" in route["flags"]) for route in learned_routes("default", family)]
        # zebra prefers a static route, and installs no other to its prefix.
        statics = {route.prefix for route in self.derived if (route.vrf, route.protocol) == ("default", "static")}
        found = [route for route in found if not {route.prefix, f"{route.prefix}/32"} & statics]
        for vrf in list(self.speaker.vnis):
            if device := self.kernel.l3vni_device(vrf):
                found += [Route(vrf, route["dst"], device, route["gateway"], "bgp", onlink=True)
                          for route in learned_routes(vrf, family)]
        return [*found, *(route for route in self.derived if route.family == family)]

    def operational(self, name: str) -> Optional[Tree]:
        if name not in self.devices and name not in self.ports():
            return None
        setting = self.devices.get(name, Setting())
        shown = sh("ip", *vrfs.inside(setting.vrf), "-j", "link", "show", name, check=False).stdout
        status = "up" if shown and "LOWER_UP" in json.loads(shown)[0]["flags"] else "down"
        return {**self.show_port(name, status),
                "lldp": {"neighbor": lldp.neighbours(name, status == "up") if setting.up else {}},
                **({"bridge": self.bridged[name]} if name in self.bridged else {})}

    def show_port(self, name: str, status: str) -> Tree:
        """An older release does not show which VRF or bridge the port is in, nor whether it is shut."""
        port = self.kernel.links.get(name, Link(up=False))
        link: Tree = {"state": {status: {}}, "mtu": port.mtu}
        addresses: Tree = {"address": {address: {} for address in port.addresses}}
        if not self.schema.new:
            is_in_vrf = port.master and self.kernel.master_kind(name) == "vrf"
            if is_in_vrf and faults.get(socket.gethostname(), "shows-vrf"):
                addresses["vrf"] = port.master
            return {"type": "swp", "link": link, "ip": addresses}
        link |= {"admin-status": "up" if port.up else "down", "oper-status": status,
                 "protodown": "enabled" if port.protodown else "disabled"}
        families: Tree = {f"ipv{number}": {"address": {address: {} for address in port.addresses
                                                       if (":" in address) == (number == 6)}} for number in (4, 6)}
        return {"type": "swp", "link": link, **families, **({"parent": port.master} if port.master else {}),
                **({"vrf": port.master} if port.master and self.kernel.master_kind(name) == "vrf" else {})}
