"""The BGP instance of each VRF: what NVUE's configuration says of it, and how the lab's FRR is made to run it."""
import itertools
import json
import re
from dataclasses import dataclass
from ipaddress import IPv6Address
from typing import Iterable, Optional

from lab.layout import LEAVES, POD
from lab.node import LabError, sh, wait_for
from lab.standins.nvue import frr, vrfs
from lab.standins.nvue.config import Schema, Tree, at
from lab.standins.nvue.kernel import MAPPED, Kernel, Route

EVPN = "address-family l2vpn evpn"
FAMILIES = (4, 6)
# The VNI and the VTEP of a path.  FRR's JSON lacks the VNI.
BEST_PATH = r"Imported from .*, VNI (\d+).*\n.*\n +([\da-f.:]+).*\n.*, best"


@dataclass(frozen=True)
class Family:
    redistributes: tuple[str, ...]
    advertises: bool
    from_vrfs: tuple[str, ...]


@dataclass(frozen=True)
class Instance:
    vni: int
    families: dict[int, Family]
    import_targets: tuple[str, ...]
    export_targets: tuple[str, ...]


def read_family(family: Tree, schema: Schema) -> Family:
    family = family if schema.is_on(family) else {}
    from_vrf = at(family, "route-import", "from-vrf")
    return Family(
        redistributes=tuple(source for source, value in at(family, "redistribute").items() if schema.is_on(value)),
        advertises=schema.is_on(at(family, "route-export", "to-evpn")),
        from_vrfs=tuple(at(from_vrf, "list")) if schema.is_on(from_vrf) else ())


def read_instance(vrf: Tree, schema: Schema) -> Instance:
    bgp = at(vrf, "router", "bgp")
    return Instance(
        vni=int(next(iter(at(vrf, "evpn", "vni")), 0)) if schema.is_on(at(vrf, "evpn")) else 0,
        families={number: read_family(at(bgp, "address-family", f"ipv{number}-unicast"), schema)
                  for number in FAMILIES},
        import_targets=tuple(at(bgp, "route-import", "from-evpn", "route-target")),
        export_targets=tuple(at(bgp, "route-export", "to-evpn", "route-target")))


def read_instances(config: Tree, schema: Schema) -> dict[str, Instance]:
    return {name: read_instance(vrf, schema) for name, vrf in config["vrf"].items()
            if schema.is_on(at(vrf, "router", "bgp"))}


def in_target(asn: int) -> int:
    """An automatic route target has only the low half of a 4-byte AS."""
    return asn & 0xffff


def spelt_out(targets: Iterable[str], vni: int, numbers: list[int]) -> set[str]:
    """Debian's FRR knows neither 'auto' in a list nor 'ANY', so each AS of 'numbers' is named."""
    return {target.replace("auto", f"ANY:{vni}").replace("ANY", str(number))
            for target in targets for number in numbers}


def route_targets(lines: list[tuple[str, str]]) -> set[tuple[str, str]]:
    return {(family, line) for family, line in lines if line.startswith("route-target")}


def best_path(command: str) -> Optional[re.Match[str]]:
    """bgpd refuses the command if the prefix has just gone."""
    try:
        return re.search(BEST_PATH, frr.run("bgpd", command))
    except LabError:
        return None


def readable(next_hop: str) -> str:
    """FRR prints the VTEP in an IPv6 next hop in hexadecimal, and 'ip' does not."""
    return f"{MAPPED}{IPv6Address(next_hop).ipv4_mapped}" if ":" in next_hop else next_hop


class Speaker:
    """Only an instance with a VNI has anything to say to other leaves, so FRR gets no others."""

    def __init__(self) -> None:
        self.asn = 0
        self.vnis: dict[str, int] = {}
        # The VTEP and the MTU of their devices.
        self.tunnel = ("", 0)
        self.lines: dict[str, list[tuple[str, str]]] = {}

    def connect(self, name: str, vni: int) -> None:
        vtep, mtu = self.tunnel
        # zebra notices a namespace late, and misses devices that were made before that.
        wait_for(lambda: vrfs.zebra_sees(name), f"zebra to see {name}")
        # Made here and then moved, the device keeps its socket in the underlay.
        vrfs.ip("default", f"link add vni{vni} mtu {mtu} type vxlan id {vni} {vrfs.TUNNEL} local {vtep}",
                f"link set vni{vni} netns {name}")
        vrfs.ip(name, f"link add l3vni up address {vrfs.router_mac(vtep)} type bridge",
                f"link set vni{vni} master l3vni up")
        frr.configure("zebra", f"vrf {name}", f"vni {vni}", "exit-vrf")
        frr.configure("bgpd", f"router bgp {self.asn} vrf {name}", f"bgp router-id {vtep}",
                      "no bgp network import-check")
        self.vnis[name], self.lines[name] = vni, []

    def end_instance(self, name: str) -> bool:
        """bgpd refuses until zebra has told it that the VNI is gone."""
        try:
            frr.configure("bgpd", f"no router bgp {self.asn} vrf {name}")
        except LabError:
            return False
        return True

    def disconnect(self, name: str) -> None:
        vni = self.vnis.pop(name)
        frr.configure("zebra", f"vrf {name}", f"no vni {vni}", "exit-vrf")
        wait_for(lambda: self.end_instance(name), f"bgpd to let go of {name}")
        vrfs.ip(name, f"link delete vni{vni}", "link delete l3vni")

    def disconnect_all(self) -> None:
        for name in list(self.vnis):
            self.disconnect(name)

    def follow_vnis(self, instances: dict[str, Instance], kernel: Kernel) -> None:
        device = kernel.links.get("vxlan99")
        vnis = {name: instance.vni for name, instance in instances.items()
                if instance.vni and device and kernel.vtep and self.asn}
        if device and self.tunnel != (kernel.vtep, device.mtu):
            self.disconnect_all()
            self.tunnel = kernel.vtep, device.mtu
        for name, _ in self.vnis.items() - vnis.items():
            self.disconnect(name)
        for name, vni in vnis.items() - self.vnis.items():
            self.connect(name, vni)

    def lines_for(self, instance: Instance, networks: list[Route]) -> list[tuple[str, str]]:
        """FRR 8.4 drops a route target that equals the automatic one whenever it gets another.  So that goes last."""
        lines = [(f"address-family ipv{route.family} unicast", f"network {route.prefix}") for route in sorted(networks)]
        for number, family in instance.families.items():
            if "connected" in family.redistributes:
                lines.append((f"address-family ipv{number} unicast", "redistribute connected"))
            if family.advertises:
                lines.append((EVPN, f"advertise ipv{number} unicast"))
        own, everyone = in_target(self.asn), [in_target(POD.switches[leaf].asn) for leaf in LEAVES]
        targets = {"import": spelt_out(instance.import_targets, instance.vni, everyone),
                   "export": spelt_out(instance.export_targets, instance.vni, [own])}
        return lines + [(EVPN, f"route-target {way} {target}") for way, names in targets.items()
                        for target in sorted(names, key=lambda name: (name == f"{own}:{instance.vni}", name))]

    def tell(self, name: str, instance: Instance, networks: list[Route]) -> None:
        """'networks' are the static and leaked routes that it is to advertise, of which FRR knows nothing."""
        old, new = self.lines[name], self.lines_for(instance, networks)
        kept = set(old) & set(new)
        if route_targets(old) != route_targets(new):
            kept -= route_targets(old)
        changes = [*((family, f"no {line}") for family, line in old if (family, line) not in kept),
                   *(pair for pair in new if pair not in kept)]
        if changes:
            frr.configure("bgpd", f"router bgp {self.asn} vrf {name}",
                          *(word for family, line in changes for word in (family, line, "exit-address-family")))
        self.lines[name] = new

    def learned(self, kernel: Kernel) -> list[Route]:
        """The best path to each prefix that came by EVPN."""
        found = []
        for (name, own_vni), family in itertools.product(self.vnis.items(), FAMILIES):
            show = f"show bgp vrf {name} ipv{family} unicast"
            for prefix in json.loads(frr.run("bgpd", f"{show} json")).get("routes", {}):
                if path := best_path(f"{show} {prefix}"):
                    vni = 0 if int(path[1]) == own_vni else int(path[1])
                    found.append(Route(name, prefix, "vxlan99" if vni else kernel.l3vni_device(name) or "",
                                       readable(path[2]), "bgp", onlink=True, vni=vni))
        return found

    def mend_neighbours(self, kernel: Kernel) -> None:
        """zebra 8.4 can lose a remote VTEP's entries when routes through it go and come back at once."""
        for name, via, remote in {(route.vrf, route.via, route.vtep) for route in self.learned(kernel)}:
            mac = vrfs.router_mac(remote)
            vrfs.ip(name, f"neighbour replace {via} lladdr {mac} dev l3vni nud noarp extern_learn")
            sh("bridge", *vrfs.inside(name), "fdb", "replace", mac, "dev", f"vni{self.vnis[name]}", "dst", remote,
               "self")
