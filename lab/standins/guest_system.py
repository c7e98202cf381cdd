"""A guest's system: a network namespace, named like the domain, that holds the far ends of its
SuperNICs' cables.  As one-context would, it runs our script at boot and when the context changes.

Faults: first-command (what the tenant runs as soon as a NIC is plugged).
"""
import os
import shutil
import socket
from pathlib import Path
from typing import Any, Optional

from lab import faults
from lab.layout import BRIDGE, GPU_BUSES, Rail, address, rails_of
from lab.node import sh, wait_for
from lab.standins.guest_buses import Buses

HOST = socket.gethostname()
SCRIPT = "/usr/share/onefabric/guest/net-12-onefabric-rails"
FILES = Path("/run/lab-guests")
# The guest has its own /run/onefabric, and what it adds to /etc is its own too.  $0 is its directory.
OWN_FILES = """set -e
    mkdir -p /run/onefabric "$0/run" "$0/host-etc"
    mount --bind "$0/run" /run/onefabric
    mount --rbind /etc "$0/host-etc"
    [ -d "$0/etc" ] || { mkdir "$0/etc"; ln -s "$0"/host-etc/* "$0/etc"; }
    mount --bind "$0/etc" /etc"""
CONTEXTUALISE = f"""{OWN_FILES}
    mount -t tmpfs lab /sys/bus/pci
    mkdir -p /sys/bus/pci/devices "$@"
    set -a
    eval "$(cat)"
    {SCRIPT}"""


def inside(name: str, command: list[str]) -> list[str]:
    """The words that run a command on the host as if in that guest."""
    return ["ip", "netns", "exec", name, "sh", "-c", f'{OWN_FILES}\nexec "$@"', str(FILES / name), *command]


class Guest:
    def __init__(self, name: str, context_disk: Optional[Path], buses: Buses) -> None:
        self.name = name
        self.buses = buses
        self.context_disk = context_disk
        self.context = ""
        self.gpus = 0
        self.bridge: list[str] = []
        self.nics: dict[str, tuple[Rail, str]] = {}
        wait_for(lambda: not Path(f"/run/netns/{name}").exists(), "the last guest to go")
        shutil.rmtree(FILES / name, ignore_errors=True)
        sh("ip", "netns", "add", name)
        sh("ip", "-n", name, "link", "set", "lo", "up")
        # Strict, as most distributions have it.
        self.run("echo 1 >/proc/sys/net/ipv4/conf/default/rp_filter; echo 0 >/proc/sys/net/ipv4/conf/all/rp_filter")

    def run(self, script: str, *arguments: str, stdin: str = "") -> bool:
        return sh("ip", "netns", "exec", self.name, "sh", "-c", script, FILES / self.name, *arguments, stdin=stdin,
                  check=False).returncode == 0

    def plug(self, device: dict[str, Any]) -> None:
        self.gpus += device["host"] in map(address, GPU_BUSES.values())
        if device["host"] in BRIDGE:
            self.bridge.insert(0, device["host"])
        for rail in rails_of(HOST):
            if rail.address == device["host"]:
                self.nics[device["id"]] = rail, self.buses.address(device)
                wait_for(Path(f"/sys/class/net/{rail.device}").exists, f"{rail.device} to be free")
                sh("ip", "link", "set", rail.device, "netns", self.name, "up")
                if command := faults.get(HOST, "first-command"):
                    faults.turn_on(HOST, f"first-command.{self.name}", "passed" if self.run(command) else "failed")

    def read_context(self) -> None:
        text = self.context_disk.read_text() if self.context_disk and self.context_disk.exists() else ""
        if text and text != self.context:
            self.context = text
            paths = self.buses.directories() + [f"{place}/{device}" for rail, place in self.nics.values()
                                                for device in (f"net/{rail.device}", f"infiniband/mlx5_{rail.number}")]
            self.run(CONTEXTUALISE, *(f"/sys/bus/pci/devices/{path}" for path in paths), stdin=text)

    def unplug(self, alias: str) -> None:
        if nic := self.nics.pop(alias, None):
            sh("ip", "-n", self.name, "link", "set", nic[0].device, "netns", os.getpid())

    def end(self) -> None:
        for alias in list(self.nics):
            self.unplug(alias)
        sh("ip", "netns", "delete", self.name)
