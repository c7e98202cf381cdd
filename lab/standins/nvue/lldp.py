"""What LLDP hears on a port.  The fault 'crossed' names two ports of a switch whose cables are swapped."""
import socket

from lab import faults
from lab.layout import POD, RAILS
from lab.standins.nvue.config import Tree


def uncrossed(switch: str, port: str) -> str:
    crossed = (faults.get(switch, "crossed") or "").split()
    return dict(zip(crossed, reversed(crossed))).get(port, port)


def heard(name: str, port: Tree) -> Tree:
    return {name: {"age": "60", "chassis": {"system-name": name}, "port": port}}


def neighbours(port: str, has_carrier: bool) -> Tree:
    """A NIC is heard whatever its host does with it."""
    here = socket.gethostname()
    end = here, uncrossed(here, port)
    for rail in RAILS:
        if (rail.leaf, rail.port) == end:
            return heard(f"{rail.host}.lab", {
                "name": "02:00:00:00:00:01", "type": "mac",
                "description": f"enp{int(rail.address[5:7], 16)}s0f{rail.plane}np{rail.plane}"})
    if has_carrier and end in POD.far_ends:
        switch, far_port = POD.far_ends[end]
        name = uncrossed(switch, far_port)
        return heard(switch, {"name": name, "type": "ifname", "description": name})
    return {}
