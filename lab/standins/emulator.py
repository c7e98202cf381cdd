"""Stands between libvirt and QEMU, in place of PCI passthrough and of a guest system.

QEMU runs without the passed-through devices.  The guest is a network namespace, named like the
domain, that holds the far ends of its SuperNICs' cables.

Faults: hypervisor (does not start), hot-plug (fails), ignore-power-button, and first-ping (an
address to try as soon as a NIC is plugged).
"""
import json
import os
import re
import select
import socket
import sys
from pathlib import Path
from typing import Any

from lab import faults
from lab.layout import Rail, rails_of
from lab.node import sh, wait_for

QEMU = "/usr/bin/qemu-system-x86_64"
HOST = socket.gethostname()


class Guest:
    def __init__(self, name: str) -> None:
        self.name = name
        self.rails: dict[str, Rail] = {}
        wait_for(lambda: not Path(f"/run/netns/{name}").exists(), "the last guest to go")
        sh("ip", "netns", "add", name)
        sh("ip", "-n", name, "link", "set", "lo", "up")
        sh("ip", "netns", "exec", name, "sh", "-c",
           "for f in /proc/sys/net/ipv4/conf/*/rp_filter; do echo 0 >$f; done")

    def plug(self, alias: str, address: str) -> None:
        for rail in rails_of(HOST):
            if rail.address == address:
                self.rails[alias] = rail
                wait_for(Path(f"/sys/class/net/{rail.device}").exists, f"{rail.device} to be free")
                sh("ip", "link", "set", rail.device, "netns", self.name)
                # A default route on every rail, as a tenant would set who wants to get out.
                table = 100 + rail.number
                sh("ip", "-n", self.name, "-force", "-batch", "-", check=False, stdin=f"""
                   address add {rail.nic_ip}/31 dev {rail.device}
                   link set {rail.device} up
                   route add default via {rail.gateway} table {table}
                   rule add from {rail.nic_ip} table {table}\n""")
                self.try_first_packet(rail)

    def try_first_packet(self, rail: Rail) -> None:
        """Shows what the guest reaches in its first instant, before any later hook can act."""
        if target := faults.get(HOST, "first-ping"):
            reached = sh("ip", "netns", "exec", self.name, "ping", "-c1", "-W0.5", "-I",
                         rail.nic_ip, target, check=False).returncode == 0
            faults.turn_on(HOST, f"first-ping.{self.name}", "reached" if reached else "lost")

    def unplug(self, alias: str) -> None:
        if rail := self.rails.pop(alias, None):
            sh("ip", "-n", self.name, "link", "set", rail.device, "netns", os.getpid())

    def end(self) -> None:
        for alias in list(self.rails):
            self.unplug(alias)
        sh("ip", "netns", "delete", self.name)


def send(to: socket.socket, message: dict[str, Any]) -> None:
    to.sendall(json.dumps(message).encode() + b"\r\n")


def intercept(request: dict[str, Any], guest: Guest, libvirt: socket.socket) -> bool:
    """Answers what concerns a passed-through device."""
    command, arguments = request.get("execute"), request.get("arguments", {})
    alias = arguments.get("id", "")
    if command not in ("device_add", "device_del") or not alias.startswith("hostdev"):
        return False
    if faults.get(HOST, "hot-plug"):
        send(libvirt, {"error": {"class": "GenericError", "desc": "vfio failed"},
                       "id": request["id"]})
    elif command == "device_add":
        guest.plug(alias, arguments["host"])
        send(libvirt, {"return": {}, "id": request["id"]})
    else:
        guest.unplug(alias)
        send(libvirt, {"return": {}, "id": request["id"]})
        send(libvirt, {"event": "DEVICE_DELETED", "data": {"device": alias},
                       "timestamp": {"seconds": 0, "microseconds": 0}})
    return True


def relay(listener: socket.socket, qemu: socket.socket, guest: Guest) -> None:
    clients: list[socket.socket] = []
    replies = b""
    while True:
        for ready in select.select([qemu, *clients] if clients else [listener], [], [])[0]:
            if ready is listener:
                clients = [listener.accept()[0]]
                continue
            data, descriptors, _, _ = socket.recv_fds(ready, 1 << 20, 4)
            if not data:
                return
            if ready is qemu:
                whole, newline, replies = (replies + data).rpartition(b"\n")
                clients[0].sendall(whole + newline)
            elif b'"system_powerdown"' in data and not faults.get(HOST, "ignore-power-button"):
                qemu.sendall(data.replace(b'"system_powerdown"', b'"quit"'))
            elif not intercept(json.loads(data), guest, ready):
                socket.send_fds(qemu, [data], descriptors)


def main() -> None:
    argv = [QEMU, *sys.argv[1:]]
    name = re.search(r"guest=([^,]+)", " ".join(argv))
    if not name:
        os.execv(QEMU, argv)
    if faults.get(HOST, "hypervisor"):
        sys.exit("qemu: could not start")
    os.environ["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
    guest = Guest(name[1])
    for index in reversed(range(1, len(argv))):
        if argv[index - 1] == "-device" and '"vfio-pci"' in argv[index]:
            device = json.loads(argv[index])
            guest.plug(device["id"], device["host"])
            argv[index - 1:index + 1] = ["-name", f"guest={name[1]}"]
    index = next(i for i, word in enumerate(argv) if word.startswith("socket,id=charmonitor"))
    listener = socket.socket(fileno=int(argv[index].split("fd=")[1].split(",")[0]))
    ours, qemus = socket.socketpair()
    if os.fork():
        listener.close()
        qemus.set_inheritable(True)
        argv[index] = f"socket,id=charmonitor,fd={qemus.fileno()}"
        os.execv(QEMU, argv)
    qemus.close()
    try:
        relay(listener, ours, guest)
    except ConnectionError:
        pass
    finally:
        guest.end()
