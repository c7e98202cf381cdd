"""The lab's switches and cables, as 'onefabric pod plan' has written them down."""
import csv
import re
from pathlib import Path
from typing import NamedTuple

# A machine, and one of its ports.
End = tuple[str, str]


class PlannedSwitch(NamedTuple):
    role: str
    address: str
    loopback: str
    asn: int
    release: str


class Wire(NamedTuple):
    nic_ip: str
    leaf: str
    port: str


def rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


class Pod:
    """Outside the lab there is no such directory, and the pod is empty."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.switches: dict[str, PlannedSwitch] = {}
        # By host and PCI address.
        self.wires: dict[tuple[str, str], Wire] = {}
        self.cables: list[tuple[End, End]] = []
        if directory.exists():
            self.read()
        self.far_ends = dict([*self.cables, *((second, first) for first, second in self.cables)])

    def read(self) -> None:
        self.switches = {row["NAME"]: PlannedSwitch(row["ROLE"], row["MANAGEMENT"], row["LOOPBACK"], int(row["ASN"]),
                                                    row["RELEASE"]) for row in rows(self.directory / "switches.csv")}
        names = {switch.address: name for name, switch in self.switches.items()}
        self.wires = {(row["Host"], row["PCI address"]): Wire(row["NIC IP"], names[row["Leaf IP"]], row["Leaf port"])
                      for row in rows(self.directory / "cabling.csv")}
        self.cables = [((a, a_port), (b, b_port)) for a, a_port, b, b_port in re.findall(
            r'"(.+?)":"(.+?)" -- "(.+?)":"(.+?)"', (self.directory / "topology.dot").read_text())]

    def named(self, role: str) -> list[str]:
        return [name for name, switch in self.switches.items() if switch.role == role]

    def is_between_switches(self, end: End) -> bool:
        return end in self.far_ends and self.far_ends[end][0] in self.switches
