"""A guest's system: a network namespace, named like the domain, that holds the far ends of its
SuperNICs' cables.  As one-context would, it runs our script at boot and when the context changes.

Faults: first-command (what the tenant runs as soon as a NIC is plugged).
"""
import os
import socket
from pathlib import Path
from typing import Any, Optional

from lab import faults
from lab.layout import BRIDGE, GPU_BUSES, Rail, address, rails_of
from lab.node import sh, wait_for
from lab.standins.guest_buses import Buses

HOST = socket.gethostname()
SCRIPT = "/usr/share/onefabric/guest/net-12-onefabric-rails"
CONTEXTUALISE = f"""set -e
    mount -t tmpfs lab /sys/bus/pci
    mkdir -p /run/onefabric /sys/bus/pci/devices "$@"
    mount -t tmpfs lab /run/onefabric
    set -a
    eval "$(cat)"
    {SCRIPT}"""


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
        sh("ip", "netns", "add", name)
        sh("ip", "-n", name, "link", "set", "lo", "up")
        # Strict, as most distributions have it.
        self.run("echo 1 >/proc/sys/net/ipv4/conf/default/rp_filter; echo 0 >/proc/sys/net/ipv4/conf/all/rp_filter")

    def run(self, script: str, *arguments: str, stdin: str = "") -> bool:
        return sh("ip", "netns", "exec", self.name, "sh", "-c", script, "sh", *arguments, stdin=stdin,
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
            paths = self.buses.directories() + [f"{place}/net/{rail.device}" for rail, place in self.nics.values()]
            self.run(CONTEXTUALISE, *(f"/sys/bus/pci/devices/{path}" for path in paths), stdin=text)

    def unplug(self, alias: str) -> None:
        if nic := self.nics.pop(alias, None):
            sh("ip", "-n", self.name, "link", "set", nic[0].device, "netns", os.getpid())

    def end(self) -> None:
        for alias in list(self.nics):
            self.unplug(alias)
        sh("ip", "netns", "delete", self.name)
