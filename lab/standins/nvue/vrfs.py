"""A VRF of the lab is a network namespace of the same name."""
import os
import re
from pathlib import Path

from lab import netns
from lab.node import sh, wait_for
from lab.standins.nvue import frr

# A switch's chip neither checks the way back nor learns a path's MTU.  The lab does not wait for duplicate addresses.
SETTINGS = {"ipv4/ip_forward": 1, "ipv4/conf/all/rp_filter": 0, "ipv4/conf/default/rp_filter": 0,
            "ipv4/ip_no_pmtu_disc": 2, "ipv6/conf/all/forwarding": 1, "ipv6/conf/default/accept_dad": 0}
# A chip does not fragment what it has encapsulated.
TUNNEL = "dstport 4789 nolearning df set"


def inside(vrf: str) -> list[str]:
    """The options that take 'ip' and 'bridge' there."""
    return [] if vrf == "default" else ["-n", vrf]


def ip(vrf: str, *commands: str, family: int = 0) -> None:
    if commands:
        sh("ip", *inside(vrf), *([f"-{family}"] if family else []), "-batch", "-", stdin="\n".join(commands))


def namespace(vrf: str) -> str:
    """As 'ip link set netns' takes it."""
    return str(os.getpid()) if vrf == "default" else vrf


def path(vrf: str) -> Path:
    return Path(f"/proc/{os.getpid()}/ns/net" if vrf == "default" else f"/run/netns/{vrf}")


def tune(vrf: str, settings: dict[str, int]) -> None:
    netns.within(path(vrf), lambda: [Path("/proc/sys/net", name).write_text(str(value))
                                     for name, value in settings.items()])


def router_mac(vtep: str) -> str:
    """All routed devices of a switch have the same."""
    return "44:38:39:" + ":".join(f"{int(octet):02x}" for octet in vtep.split(".")[1:])


def zebra_sees(vrf: str) -> bool:
    return bool(re.search(rf"vrf {vrf} id \d", frr.run("zebra", "show vrf")))


def add(vrf: str) -> None:
    sh("ip", "netns", "add", vrf)
    tune(vrf, SETTINGS)
    ip(vrf, "link set lo up")


def delete(vrf: str) -> None:
    sh("ip", "netns", "delete", vrf)
    wait_for(lambda: not zebra_sees(vrf), f"zebra to forget {vrf}")
