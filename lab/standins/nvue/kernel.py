"""What the kernel of a Cumulus Linux switch holds.  The datapath carries packets by it, and 'ip' prints it."""
from dataclasses import dataclass, field
from ipaddress import ip_interface
from typing import Optional

# The priority of the rule that sends a packet to the table of its VRF.
VRF_RULE = 1000
DEFAULT_MTU = 9216
# An IPv6 route names a VTEP so.
MAPPED = "::ffff:"


@dataclass
class Link:
    """'kind' is as iproute2 has it, and so is empty for a port."""
    kind: str = ""
    up: bool = True
    # Why the switch holds the link down, which no apply ends.
    protodown: str = ""
    master: str = ""
    addresses: list[str] = field(default_factory=list)
    mtu: int = DEFAULT_MTU
    has_ipv6: bool = True
    # Of a VLAN device: the device below it, and its tag.
    parent: str = ""
    tag: int = 0
    # Of a bridge or its port.
    vlans: set[int] = field(default_factory=set)
    pvid: int = 0
    untagged: set[int] = field(default_factory=set)
    vnis: dict[int, int] = field(default_factory=dict)
    # Of a VRF.
    table: int = 0
    # Of a bond.
    mode: str = ""


@dataclass(frozen=True, order=True)
class Route:
    """Without a device it is a black hole.  With a VRF's device, that VRF's table is asked next."""
    vrf: str
    prefix: str
    device: str = ""
    via: str = ""
    protocol: str = ""
    onlink: bool = False
    # A downstream VNI: the one that the route came with, where that is not the VRF's own.
    vni: int = 0

    @property
    def family(self) -> int:
        return 6 if ":" in self.prefix else 4

    @property
    def vtep(self) -> str:
        return self.via.removeprefix(MAPPED)


@dataclass(frozen=True, order=True)
class Rule:
    priority: int
    vrf: str
    incoming: str = ""
    source: str = ""
    target: str = ""


@dataclass
class Kernel:
    vtep: str = ""
    links: dict[str, Link] = field(default_factory=dict)
    # Those that were made by hand.
    routes: list[Route] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)

    def named(self, kind: str) -> list[str]:
        return [name for name, link in self.links.items() if link.kind == kind]

    def members(self, master: str) -> list[str]:
        return [name for name, link in self.links.items() if link.master == master]

    def master_kind(self, name: str) -> str:
        master = self.links[name].master
        return self.links[master].kind if master else ""

    def vrf_of(self, name: str) -> str:
        if self.links[name].kind == "vrf":
            return name
        return self.links[name].master if self.master_kind(name) == "vrf" else "default"

    def is_up(self, name: str) -> bool:
        link = self.links[name]
        return link.up and (not link.parent or self.is_up(link.parent))

    def l3vni_device(self, vrf: str) -> Optional[str]:
        return next((name for name in self.members(vrf) if self.links[name].parent == "br_l3vni"), None)

    def connected(self) -> list[Route]:
        return [Route(self.vrf_of(name), str(ip_interface(address).network), name, protocol="kernel")
                for name, link in self.links.items() if link.kind != "vrf" and self.is_up(name)
                for address in link.addresses if not ip_interface(address).ip.is_loopback]
