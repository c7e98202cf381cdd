"""A VRF of the lab is a network namespace of the same name."""
import os
import re
from pathlib import Path

from lab.node import sh, wait_for
from lab.standins.nvue import frr

# A switch's chip does not check the way back.
SETTINGS = "cd /proc/sys/net/ipv4; echo 1 >ip_forward; echo 0 >conf/all/rp_filter; echo 0 >conf/default/rp_filter"


def inside(vrf: str) -> list[str]:
    """The options that take 'ip' and 'bridge' there."""
    return [] if vrf == "default" else ["-n", vrf]


def ip(vrf: str, *commands: str) -> None:
    if commands:
        sh("ip", *inside(vrf), "-batch", "-", stdin="\n".join(commands))


def namespace(vrf: str) -> str:
    """As 'ip link set netns' takes it."""
    return str(os.getpid()) if vrf == "default" else vrf


def path(vrf: str) -> Path:
    return Path(f"/proc/{os.getpid()}/ns/net" if vrf == "default" else f"/run/netns/{vrf}")


def router_mac(vtep: str) -> str:
    """All routed devices of a leaf have the same."""
    return f"44:38:39:ff:00:{int(vtep.rpartition('.')[2]):02x}"


def zebra_sees(vrf: str) -> bool:
    return bool(re.search(rf"vrf {vrf} id \d", frr.run("zebra", "show vrf")))


def add(vrf: str) -> None:
    sh("ip", "netns", "add", vrf)
    sh("ip", "netns", "exec", vrf, "sh", "-c", SETTINGS)
    ip(vrf, "link set lo up")


def delete(vrf: str) -> None:
    sh("ip", "netns", "delete", vrf)
    wait_for(lambda: not zebra_sees(vrf), f"zebra to forget {vrf}")
