"""A host: sshd, libvirt, the Service VM, and made-up hardware."""
import base64
import json
import subprocess
from pathlib import Path
from typing import Any

from lab import service_vm
from lab.layout import EMULATES
from lab.node import LabError, Node, Result, children, sh, wait_for
from lab.standins import hardware

LIBVIRT_CONF = {
    "libvirtd.conf": 'unix_sock_group = "oneadmin"\nunix_sock_rw_perms = "0770"\n'
                     'auth_unix_ro = "none"\nauth_unix_rw = "none"\n',
    "qemu.conf": 'user = "root"\ngroup = "root"\nsecurity_driver = "none"\nnamespaces = []\n'
                 'cgroup_controllers = []\ndynamic_ownership = 0\nremember_owner = 0\n'
                 'stdio_handler = "file"\nseccomp_sandbox = 0\n'}


class Hypervisor:
    def __init__(self, name: str) -> None:
        self.name = name
        self.node = Node(name)

    def install_hardware(self) -> None:
        node = self.node
        hardware.write_pci_tree(node.home / "pci", node.home / "iommu_groups", self.name)
        hardware.write_smbios(node.home / "firmware/dmi/tables")
        for name, place in {"pci": "bus/pci", "iommu_groups": "kernel/iommu_groups",
                            "firmware": "firmware"}.items():
            node.run("mount", "--bind", node.home / name, f"/sys/{place}")
        # A kernel without NUMA has no place for them.  Only a real OpenNebula's probes would miss them.
        if node.path("/sys/bus/node").exists():
            hardware.write_numa_nodes(node.home / "numa")
            node.run("mount", "--bind", node.home / "numa", "/sys/bus/node")

    def start_system(self, public_key: str) -> None:
        """All but the Service VM."""
        node = self.node
        self.install_hardware()
        node.write("/etc/sudoers", "Defaults secure_path=/usr/sbin:/usr/bin\noneadmin ALL=(root) NOPASSWD: "
                                   "/usr/sbin/dmidecode *, /usr/sbin/ip *, /usr/sbin/bridge *, /usr/bin/tee\n", 0o440)
        for name, text in LIBVIRT_CONF.items():
            node.write(f"/etc/libvirt/{name}", text)
        node.write("/var/lib/one/.ssh/authorized_keys", public_key, owner="oneadmin")
        node.run("ip", "link", "add", "north", "up", "type", "bridge")
        node.start_sshd()
        node.start("libvirtd", "libvirtd")
        wait_for(node.path("/run/libvirt/libvirt-sock").exists, f"libvirtd on {self.name}")
        node.run("install", "-d", "-o", "oneadmin", "/etc/one/onefabric")

    def configure_service(self) -> None:
        self.node.write("/etc/one/one-fabricmanager.xml", service_vm.TEMPLATE)
        self.node.write("/etc/onefabricmanager.conf", service_vm.SETTINGS)

    def start(self, public_key: str, emulates: bool) -> None:
        if emulates:
            self.node.write(EMULATES, "")
        self.start_system(public_key)
        self.configure_service()
        self.start_service_vm()

    @property
    def emulates(self) -> bool:
        """Whether QEMU runs its domains, or standins/paper_qemu.py."""
        return self.node.path(EMULATES).exists()

    def set_emulation(self, emulates: bool) -> None:
        """A change starts the Service VM anew."""
        if emulates == self.emulates:
            return
        if emulates:
            self.node.write(EMULATES, "")
        else:
            self.node.path(EMULATES).unlink()
        self.virsh("destroy", service_vm.NAME)
        self.start_service_vm()

    def virsh(self, *words: object, check: bool = True) -> Result:
        return self.node.run("real-virsh", "-q", "-c", "qemu:///system", *words, check=check)

    def start_service_vm(self) -> None:
        if self.node.run("systemctl", "start", "opennebula-fabricmanager", check=False).returncode:
            raise LabError(self.node.run("systemctl", "status", "opennebula-fabricmanager", check=False).stdout)

    def ask_agent(self, command: str, arguments: dict[str, Any]) -> dict[str, Any]:
        reply = self.virsh("qemu-agent-command", service_vm.NAME,
                           json.dumps({"execute": command, "arguments": arguments}))
        return dict(json.loads(reply.stdout)["return"])

    def container(self) -> int:
        """The first process of a Service VM that runs without QEMU."""
        try:
            monitor = int(self.node.path(f"/run/libvirt/qemu/{service_vm.NAME}.pid").read_text())
            return next(first for child in children(monitor) for first in children(child)
                        if Path(f"/proc/{first}/root/fm").exists())
        except (OSError, ValueError, StopIteration) as error:
            raise LabError(f"the Service VM of {self.name} does not run") from error

    def in_service_vm(self, script: str) -> str:
        if not self.emulates:
            return sh("nsenter", "--target", self.container(), "--all", "--root", "--wd", "/bin/sh", "-c",
                      f"PATH=/usr/local/sbin:/usr/sbin:/usr/bin:/bin\n{script}", check=False).stdout
        started = self.ask_agent("guest-exec", {"path": "/bin/sh", "arg": ["-c", script],
                                                "capture-output": True})
        status = wait_for(lambda: (reply := self.ask_agent("guest-exec-status", started))["exited"]
                          and reply, "a command in the Service VM")
        return base64.b64decode(status.get("out-data", "")).decode()

    def active_partitions(self) -> list[int]:
        return sorted(map(int, self.in_service_vm("ls /fm/active").split()))

    def domains(self) -> list[str]:
        """Those that run, by libvirt's own record."""
        return sorted(path.stem for path in self.node.path("/run/libvirt/qemu").glob("*.pid")
                      if path.stem not in (service_vm.NAME, "driver"))

    def start_ping(self, vm_id: int, source: str, target: str, size: int) -> "subprocess.Popen[bytes]":
        """'size' is that of the whole IP packet, which nobody may fragment."""
        headers = 48 if ":" in target else 28
        return subprocess.Popen(
            self.node.argv(["ip", "netns", "exec", f"one-{vm_id}", "ping", "-c1", "-W1", "-Mdo", f"-s{size - headers}",
                            "-I", source, target]), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
