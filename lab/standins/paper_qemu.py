"""Stands in for QEMU on a host that does not emulate: it answers libvirt's monitor, and runs no processor.

The Service VM's files and its real guest agent then run in a container, at a small part of the cost.  So do those of a
tenant's VM that has an agent, in the network namespace of its guest.
"""
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NoReturn, Optional

from lab.layout import B200_HOST, SERVICE_VM_ROOT
from lab.standins import hardware
from lab.standins.guest_system import HOST, Guest

GREETING = {"QMP": {"version": {"qemu": {"major": 7, "minor": 2, "micro": 0}, "package": ""}, "capabilities": []}}
SHUTDOWN_SECONDS = 0.3
# What libvirt asks of each domain, and sets in it.
LISTS = {"query-block", "query-iothreads", "query-migrate-capabilities", "query-named-block-nodes", "qom-get",
         "qom-list"}
CPU = {"qom-path": "/machine/unattached/device[0]", "props": {"socket-id": 0, "core-id": 0, "thread-id": 0}}
SETTINGS = {"balloon", "migrate-set-capabilities", "qmp_capabilities", "set-action", "system_reset"}
# Of a virtual NIC, and of a new context disk.
HOT_PLUG = {"blockdev-add", "blockdev-close-tray", "blockdev-del", "blockdev-insert-medium", "blockdev-remove-medium",
            "closefd", "device_add", "device_del", "getfd", "netdev_add", "netdev_del"}
# Without the capabilities that would let a command in there reach the machine's clock, kernel or devices.
CONTAINER = f"""set -e
    mount -t tmpfs lab /mnt
    mkdir /mnt/changes /mnt/work /mnt/root
    mount -t overlay -o lowerdir={SERVICE_VM_ROOT},upperdir=/mnt/changes,workdir=/mnt/work lab /mnt/root
    cd /mnt/root
    mkdir -p dev proc driver fm "$1"
    mount --bind "$1" fm
    cp -a /dev/null /dev/zero /dev/urandom /dev/fd /dev/stdin /dev/stdout /dev/stderr dev
    mount -t proc -o ro proc proc
    mount --bind driver proc/driver
    eval "$2"
    exec setpriv --bounding-set=-all,+sys_chroot,+dac_override,+kill${{capabilities:-}} \\
        env -i container=lab gpus="${{gpus:-0}}" /usr/sbin/chroot . /init 3<&0"""
# What a tenant's image has, and the Service VM lacks.
TENANTS_TOOLS = """for program in $(command -v bash) $(command -v ping); do
        cp --parents -L -t . $(ldd "$program" | grep -o '/[^ ]*')
        cp "$program" usr/local/sbin
    done
    capabilities=,+net_admin,+net_raw"""

# What the host installs in the Service VM of a B200 is on its disk too.
B200_DISK = """touch fm/b200
    mkdir -p fm/sbin fm/systemd etc/systemd
    cp -a --remove-destination usr/local/sbin/. fm/sbin
    mount --bind fm/sbin usr/local/sbin
    mount --bind fm/systemd etc/systemd"""


def start_container(agent_socket: int, guest: Guest) -> None:
    """It ends with this process.  Its /fm outlasts it, as a disk would."""
    network, preparation = ["unshare", "--net"], ""
    if re.fullmatch(r"one-\d+", guest.name):
        devices = [f"sys/class/{place}/mlx5_{rail.number}" for rail, _ in guest.nics.values()
                   for place in ("infiniband", f"net/{rail.device}/device/infiniband")]
        network = ["nsenter", f"--net=/run/netns/{guest.name}", "unshare"]
        preparation = f"{TENANTS_TOOLS}; gpus={guest.gpus}; mkdir -p sys {' '.join(devices)}"
    elif HOST == B200_HOST:
        ports = tempfile.mkdtemp()
        hardware.write_bridge_ports(Path(ports), guest.bridge)
        preparation = f"{B200_DISK}; mv {ports} ports"
    subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *network, "--mount", "--uts", "--ipc", "--pid", "--kill-child",
                      "sh", "-c", CONTAINER, "sh", f"/var/lib/lab-disks/{guest.name}", preparation], stdin=agent_socket)


class Monitor:
    def __init__(self, connection: socket.socket, has_agent: bool) -> None:
        self.connection = connection
        self.has_agent = has_agent
        self.running = False

    def send(self, message: dict[str, Any]) -> None:
        self.connection.sendall(json.dumps(message).encode() + b"\r\n")

    def announce(self, event: str, **data: Any) -> None:
        self.send({"event": event, "data": data, "timestamp": {"seconds": 0, "microseconds": 0}})

    def execute(self, command: str) -> Optional[Any]:
        """Gives None for a command that it does not know."""
        match command:
            case "cont" | "stop":
                self.running = command == "cont"
                self.announce("RESUME" if self.running else "STOP")
                return {}
            case "quit":
                return {}
            case "query-status":
                return {"running": self.running, "status": "running" if self.running else "paused"}
            case "query-cpus-fast":
                return [{**CPU, "cpu-index": 0, "thread-id": os.getpid(), "target": "x86_64"}]
            case "query-hotpluggable-cpus":
                return [{**CPU, "type": "qemu64-x86_64-cpu", "vcpus-count": 1}]
            case "query-balloon":
                return {"actual": 32 << 20}
            case "query-chardev":
                return [{"label": "charchannel0", "filename": "unix", "frontend-open": self.has_agent}]
        if command in LISTS:
            return []
        # A guest without a system takes no notice of its power button.
        return {} if command in SETTINGS | HOT_PLUG or command == "system_powerdown" else None

    def serve(self) -> None:
        self.send(GREETING)
        for line in self.connection.makefile("rb"):
            request = json.loads(line)
            command = request["execute"]
            if (result := self.execute(command)) is None:
                self.send({"error": {"class": "CommandNotFound", "desc": f"without QEMU there is no {command}"},
                           "id": request["id"]})
            else:
                self.send({"return": result, "id": request["id"]})
            if command == "device_del":
                self.announce("DEVICE_DELETED", device=request["arguments"]["id"])
            if command == "quit":
                self.shut_down()
                return

    def shut_down(self) -> None:
        """libvirt loses a reply if the domain ends before its thread has picked that up.  No guest is so quick."""
        time.sleep(SHUTDOWN_SECONDS)
        self.announce("SHUTDOWN", guest=False, reason="host-qmp-quit")


def run(monitor: socket.socket, argv: list[str], guest: Guest) -> NoReturn:
    agent = re.search(r"id=charchannel0,fd=(\d+)", " ".join(argv))
    if agent:
        start_container(int(agent[1]), guest)
    Monitor(monitor, bool(agent)).serve()
    os._exit(0)
