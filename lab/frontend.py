"""The front-end: the oned stand-in, its files, and onefabric connected to them by hand."""
import socket
import sys
from pathlib import Path

from lab.layout import ENDPOINT, POD
from lab.node import Node, wait_for
from lab.opennebula import PASSWORD, OpenNebula
from lab.sandbox import CODE, STAGE

HOOK_STATES = STAGE / "usr/share/onefabric/hook-states"
KVMRC_LINE = STAGE / "usr/share/onefabric/kvmrc-line"
PCI_CONF = "etc/im/kvm-probes.d/pci.conf"
DRIVERS = ["802.1Q", "bridge", "dummy"]
ONED_CONF = """PORT = 2633
SCHED_MAD = [
      EXECUTABLE = "one_sched",
      ARGUMENTS  = "-t 15 -p rank -o one_drs"
]
VM_RESTRICTED_ATTR = "NIC/MAC"
"""
SSH_CONFIG = """Host *
  ControlMaster auto
  ControlPath /tmp/ssh-%C
  ControlPersist 60
  ConnectTimeout 5
  ServerAliveInterval 2
"""


class Frontend:
    remotes = "/var/lib/one/remotes"
    etc = "/etc/one"
    logs = "/var/log/one"
    environment: list[str] = []
    stock = False
    # Whether monitoring can report a VM as stopped before its clean hook has run.
    reports_early = False
    # How old a host's list of domains may be when oned acts on it, in seconds.
    report_delay = 0

    def __init__(self) -> None:
        self.node = Node("frontend")
        self.one = OpenNebula(f"oneadmin:{PASSWORD}")

    def prepare_oneadmin(self, key: Path, known_hosts: str) -> None:
        for name, text in {".ssh/id_ed25519": key.read_text(), ".ssh/known_hosts": known_hosts,
                           ".ssh/id_ed25519.pub": key.with_suffix(".pub").read_text(),
                           ".ssh/config": SSH_CONFIG, ".one/one_auth": f"{self.one.credentials}\n",
                           ".one/one_endpoint": f"{ENDPOINT}\n"}.items():
            self.node.write(f"/var/lib/one/{name}", text, 0o600, "oneadmin")
        self.node.run("chown", "oneadmin:", "/var/lib/one/.ssh", "/var/lib/one/.one")
        self.node.run("cp", "-r", CODE / "lab/examples", "/var/lib/one")
        self.node.run("cp", POD.directory / "pod.conf", POD.directory / "cabling.csv", "/var/lib/one/examples")
        self.node.write("/etc/sudoers", "oneadmin ALL=(root) NOPASSWD: ALL\n", 0o440)
        self.node.start_sshd()
        self.node.write("/etc/ssh/ssh_host_ed25519_key.pub", (self.node.home / "host_key.pub").read_text())

    def install_opennebula(self) -> None:
        scripts = CODE / "lab/standins/oned/remotes"
        places = {"etc/vmm/kvm/kvmrc": "kvmrc"}
        places |= {f"vnm/{driver}/{action}": "network-action"
                   for driver in DRIVERS for action in ("pre", "post", "clean")}
        places |= {f"vmm/kvm/{action}": "kvm-action" for action in
                   ("deploy", "restore", "save", "shutdown", "cancel", "migrate", "attach_nic", "detach_nic")}
        for place, name in places.items():
            self.node.write(f"{self.remotes}/{place}", (scripts / name).read_text(), 0o755)
        self.node.write(f"{self.remotes}/{PCI_CONF}", "# Which devices to list.\n:filter: '0:0'\n:short_address: []\n")
        self.node.write(f"{self.etc}/oned.conf", ONED_CONF)
        self.node.write(f"{self.remotes}/scheduler/rank/place", "#!/bin/sh\nexec rank\n", 0o755)
        self.node.run("chown", "-R", "oneadmin:", "/var/lib/one")

    def list_all_devices(self) -> None:
        """The filter of an operator who has not thought of the NVSwitches."""
        path = self.node.path(f"{self.remotes}/{PCI_CONF}")
        path.write_text(path.read_text().replace(":filter: '0:0'", ":filter: '10de:*,15b3:*'"))

    def copy_remotes(self) -> None:
        self.node.run("cp", "-r", "--remove-destination", f"{STAGE}/var/lib/one/remotes/.", self.remotes)
        self.node.run("chown", "-R", "oneadmin:", self.remotes)

    def install_onefabric(self) -> None:
        self.list_all_devices()
        self.copy_remotes()
        with self.node.path(f"{self.remotes}/etc/vmm/kvm/kvmrc").open("a") as kvmrc:
            kvmrc.write(KVMRC_LINE.read_text())
        oned_conf = self.node.path(f"{self.etc}/oned.conf")
        oned_conf.write_text(oned_conf.read_text().replace("-p rank", "-p onefabric"))
        self.node.run("chown", "-R", "oneadmin:", "/var/lib/one")

    def start_oned(self) -> None:
        self.node.start("oned", sys.executable, "-m", "lab.standins.oned.server", user="oneadmin")

    def restart(self) -> None:
        self.node.run("systemctl", "restart", "opennebula")

    def answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.node.address, 2633)) == 0

    def start(self) -> None:
        self.install_opennebula()
        if not self.stock:
            self.install_onefabric()
        self.start_oned()
        wait_for(self.answers, "oned", 60)
        for line in [] if self.stock else HOOK_STATES.read_text().splitlines():
            state, lcm_state = line.split()
            self.one.call("hook.allocate", f"""NAME=onefabric-{state}-{lcm_state}
                TYPE=state\nRESOURCE=VM\nON=CUSTOM\nSTATE={state}\nLCM_STATE={lcm_state}
                COMMAND="onefabric/state-hook"\nARGUMENTS="$TEMPLATE"\nARGUMENTS_STDIN=yes""")

    def vm_log(self, vm_id: int) -> str:
        path = self.node.path(f"{self.logs}/{vm_id}.log")
        return path.read_text(errors="replace") if path.exists() else ""

    def is_idle(self) -> bool:
        return bool(self.one.server.lab.idle())
