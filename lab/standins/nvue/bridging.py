"""br_default, made of what the lab's kernel has: a plain bridge for each VLAN, and a tap for each VLAN of a port."""
from lab.standins.nvue.kernel import DEFAULT_MTU, Kernel, Link
from lab.standins.nvue.tagging import Tap
from lab.standins.nvue.vrfs import TUNNEL, ip


def ports_below(kernel: Kernel, name: str) -> tuple[str, ...]:
    link = kernel.links[name]
    if not link.up:
        return ()
    if link.parent:
        return ports_below(kernel, link.parent)
    if link.kind == "bond":
        return tuple(member for member in kernel.members(name) if kernel.is_up(member))
    return (name,)


def svis(kernel: Kernel) -> list[str]:
    return [name for name, link in kernel.links.items() if link.parent == "br_default"]


def routed_taps(kernel: Kernel) -> dict[str, Tap]:
    """The bonds and subinterfaces that are in no bridge."""
    return {name: Tap(ports_below(kernel, name), frozenset([link.tag]), link.tag) for name, link in kernel.links.items()
            if link.kind in ("bond", "vlan") and link.parent not in ("br_default", "br_l3vni")
            and link.master != "br_default"}


def tap_of(kernel: Kernel, name: str, vlan: int) -> Tap:
    """As Linux has it, a subinterface gets its tag before the bridge sees the frame."""
    link = kernel.links[name]
    if link.parent:
        return Tap(ports_below(kernel, name), frozenset([link.tag]), link.tag)
    taken = {other.tag for other in kernel.links.values() if other.parent == name}
    takes = ({vlan} - taken) | ({0} if vlan == link.pvid else set())
    return Tap(ports_below(kernel, name), frozenset(takes), 0 if vlan in link.untagged else vlan)


def bridged_taps(kernel: Kernel) -> dict[str, tuple[int, Tap]]:
    """With the VLAN of each.  A subinterface carries only its untagged VLAN, since frames get one tag at most."""
    return {f"{vlan}-{name.removeprefix('swp')}": (vlan, tap_of(kernel, name, vlan))
            for name, link in kernel.links.items() if link.master == "br_default" and link.kind != "vxlan"
            for vlan in link.vlans if not link.parent or vlan == link.pvid}


def svi_end(svi: str) -> str:
    """An SVI is a veth.  This is its other end, in the bridge."""
    return f"to-{svi}"


class Bridges:
    def __init__(self) -> None:
        self.vlans: set[int] = set()
        self.vnis: dict[int, int] = {}
        self.members: dict[str, int] = {}
        self.vtep = ""

    @staticmethod
    def wanted(kernel: Kernel) -> tuple[dict[str, int], dict[int, int]]:
        """The VLAN of each member, and the VNI of each VLAN that has a member."""
        members = {name: vlan for name, (vlan, _) in bridged_taps(kernel).items()}
        members |= {svi_end(name): kernel.links[name].tag for name in svis(kernel)}
        vnis = kernel.links.get("vxlan48", Link()).vnis
        return members, {vlan: vni for vlan, vni in vnis.items() if vlan in members.values()}

    def prune(self, kernel: Kernel) -> None:
        """Frees the VNIs, which a VRF may be about to take."""
        members, vnis = self.wanted(kernel)
        vnis = vnis if kernel.vtep == self.vtep else {}
        ip("default", *(f"link delete vni{vni}" for _, vni in self.vnis.items() - vnis.items()),
           *(f"link delete br{vlan}" for vlan in self.vlans - set(members.values())))
        self.vnis = dict(self.vnis.items() & vnis.items())
        self.vlans &= set(members.values())

    def follow(self, kernel: Kernel) -> None:
        """After prune(), and when the members exist."""
        members, vnis = self.wanted(kernel)
        ip("default", *(f"link add br{vlan} up arp off type bridge" for vlan in set(members.values()) - self.vlans),
           *(f"link add vni{vni} up master br{vlan} mtu {kernel.links['vxlan48'].mtu} "
             f"type vxlan id {vni} {TUNNEL} local {kernel.vtep}" for vlan, vni in vnis.items() - self.vnis.items()),
           *(f"link set {name} up txqueuelen 10000 mtu {DEFAULT_MTU} master br{vlan}"
             for name, vlan in members.items() - self.members.items()))
        self.vlans, self.vnis, self.members, self.vtep = set(members.values()), vnis, members, kernel.vtep
