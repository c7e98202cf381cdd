"""An InfiniBand fabric: ibsim, a master and a standby OpenSM, and the UFM stand-in."""
import base64
import json
import os
import re
import shutil
import signal
import ssl
import sys
import urllib.request
from contextlib import contextmanager
from typing import Any, Iterator, Optional, Sequence

from lab.frontend import Frontend
from lab.hypervisor import Hypervisor
from lab.layout import (ADDRESSES, HCAS, MANAGERS, PARTITIONS_FILE, ROOT, UFM_DIRECTORY, UFM_PASSWORD, Hca)
from lab.node import Node, sh, wait_for
from lab.standins.ufm.api import SA_KEY

CLOSED = "Default=0x7fff : ALL=limited, SELF=full;\n"
PORTS_PER_LEAF = 32
CONSOLE = "/tmp/ibsim-console"
SWEPT = "SUBNET UP"
OPTIONS_FILE = "/etc/opensm/lab.conf"
# ibsim has no M_Keys.  The product's account comes through sudo; the lab itself is taken to know the keys.
WITHOUT_M_KEY = """#!/bin/sh
[ -n "$SUDO_USER" ] || exec "/tmp/with-m-key/${0##*/}" "$@"
echo "$0 $*" >>/tmp/traps
echo "${0##*/}: iberror: failed: query failed" >&2
exit 255
"""


def topology() -> str:
    """The first host is where the tools attach unless they are told otherwise."""
    hosts = [(f"{name} mlx5_0", 0x0002c90300f00001 + 16 * index) for index, name in enumerate(MANAGERS)]
    hosts += [(hca.label, hca.guid) for hca in HCAS]
    leaves = [hosts[first:first + PORTS_PER_LEAF] for first in range(0, len(hosts), PORTS_PER_LEAF)]
    text = "".join(f'caguid={guid - 1:#018x}\nHca 1 "{label}"\n[1] "ibleaf{leaf}"[{port}]\n\n'
                   for leaf, members in enumerate(leaves, 1) for port, (label, guid) in enumerate(members, 1))
    for leaf, members in enumerate(leaves, 1):
        text += f'Switch 36 "ibleaf{leaf}"\n' + "".join(
            f'[{port}] "{label}"[1]\n' for port, (label, _) in enumerate(members, 1)) + f'[36] "ibspine"[{leaf}]\n\n'
    return text + 'Switch 36 "ibspine"\n' + "".join(f'[{n}] "ibleaf{n}"[36]\n' for n in range(1, len(leaves) + 1))


class InfiniBand:
    def __init__(self, frontend: Frontend) -> None:
        self.frontend = frontend
        self.managers = [Node(name) for name in MANAGERS]
        self.master = self.managers[0]
        self.directory = f"{frontend.etc}/onefabric"
        self.lids: dict[int, str] = {}

    def start(self) -> None:
        UFM_DIRECTORY.mkdir()
        for name in ("ufm", "client"):
            sh("openssl", "req", "-config", "/dev/null", "-x509", "-nodes", "-subj", f"/CN={name}",
               "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
               "-addext", f"subjectAltName=DNS:{self.master.name}",
               "-keyout", UFM_DIRECTORY / f"{name}.key", "-out", UFM_DIRECTORY / f"{name}.crt")
        for node in self.managers:
            node.boot()
            node.write(PARTITIONS_FILE, CLOSED)
            node.write("/etc/sudoers", "onefabric ALL=(root) NOPASSWD: ALL\n", 0o440)
            node.write(OPTIONS_FILE, f"force_log_flush TRUE\nsm_priority {int(node is self.master)}\n"
                       "sminfo_polling_timeout 500\npolling_retry_number 2\n")
            node.start_sshd()
        self.authorise((ROOT / "leaf_key.pub").read_text())
        self.master.write("/tmp/fabric.net", topology())
        os.mkfifo(self.master.path(CONSOLE))
        self.master.start("ibsim", "sh", "-c", f"exec ibsim -s /tmp/fabric.net <>{CONSOLE}")
        wait_for(lambda: "@sim:ctl" in self.master.run("ss", "-xa").stdout, "ibsim")
        self.start_manager(self.master)
        self.master.start("ufm", sys.executable, "-m", "lab.standins.ufm.server")
        self.wait_for_sweep(self.master)
        self.read_lids()
        wait_for(lambda: ":443" in self.master.run("ss", "-ltn").stdout, "the UFM stand-in")

    def read_lids(self) -> None:
        self.lids = {int(guid, 16): lid for lid, guid in
                     re.findall(r"(?m)^CA +(\d+) +\d+ (\w+)", self.master.run("ibnetdiscover", "-p").stdout)}

    def authorise(self, public_key: str) -> None:
        for node in self.managers:
            node.write("/var/lib/onefabric/.ssh/authorized_keys", public_key, owner="onefabric")

    def start_manager(self, node: Node) -> None:
        node.path("/tmp/opensm.log").unlink(missing_ok=True)
        node.start("opensm", "opensm", "-F", OPTIONS_FILE, "-P", PARTITIONS_FILE, "-f", "/tmp/opensm.log")

    def wait_for_sweep(self, node: Node) -> None:
        log = node.path("/tmp/opensm.log")
        wait_for(lambda: log.exists() and SWEPT in log.read_text(), f"a sweep by {node.name}", 60)

    @contextmanager
    def sweeping(self) -> Iterator[None]:
        """Around a change that has the first manager sweep.  Ends when the sweep has."""
        with self.master.path("/tmp/opensm.log").open() as log:
            log.seek(0, os.SEEK_END)
            yield
            wait_for(lambda: SWEPT in log.read(), "a sweep", 60)

    def recable(self, verb: str, ports: int) -> None:
        """'verb' is ibsim's command for the spine's cable to each leaf but the first, which leaves so many ports."""
        def is_done() -> bool:
            self.read_lids()
            return len(self.lids) == ports and "0" not in self.lids.values()

        # ibsim may leave a second line in its buffer until more comes, so each waits for the last one's effect.
        for leaf in range(2, -(-(len(MANAGERS) + len(HCAS)) // PORTS_PER_LEAF) + 1):
            before = self.master.run("ibnetdiscover", "-S").stdout.count("ibleaf")
            self.master.path(CONSOLE).write_text(f'{verb} "ibspine"[{leaf}]\n')
            wait_for(lambda: self.master.run("ibnetdiscover", "-S").stdout.count("ibleaf") != before, "ibsim")
        with self.sweeping():
            self.master.daemons["opensm"].send_signal(signal.SIGHUP)
        wait_for(is_done, "the fabric's ports")

    @contextmanager
    def first_leaf_only(self) -> Iterator[None]:
        """With the hosts' ports and those of the first servers.  So few are quicker to read."""
        self.recable("Unlink", PORTS_PER_LEAF)
        try:
            yield
        finally:
            self.recable("ReLink", len(MANAGERS) + len(HCAS))

    @contextmanager
    def failed_over(self) -> Iterator[None]:
        """The first manager's OpenSM is dead, and the second's is the master."""
        standby = self.managers[1]
        self.master.stop("opensm")
        self.start_manager(standby)
        try:
            self.wait_for_sweep(standby)
            yield
        finally:
            standby.stop("opensm")
            self.start_manager(self.master)
            self.wait_for_sweep(self.master)

    def set_counter(self, hca: Hca, name: str, value: int) -> None:
        """One of perfquery's counters, at the adapter's end of its cable."""
        self.master.path(CONSOLE).write_text(f'PerformanceSet "{hca.label}"[1] PortCounters.{name}={value}\n')
        wait_for(lambda: re.search(rf"(?m)^{name}:\.+{value}$",
                                   self.master.run("perfquery", self.lids[hca.guid], 1).stdout), "ibsim")

    def set_sa_key(self, master: Node, key: str) -> None:
        for node in self.managers:
            options = re.sub(r"sa_key .*\n", "", node.path(OPTIONS_FILE).read_text())
            node.write(OPTIONS_FILE, f"{options}sa_key {key}\n")
        master.daemons["opensm"].send_signal(signal.SIGHUP)
        wait_for(lambda: not master.run("saquery", "--smkey", key, "PKTR", 1, check=False).returncode,
                 "OpenSM to take the key")

    @contextmanager
    def hardened(self, master: Node) -> Iterator[None]:
        """No port answers the product, and the subnet administrator has a key of its own."""
        tools = ("smpquery", "sminfo", "ibnetdiscover")
        self.set_sa_key(master, SA_KEY)
        for node in self.managers:
            node.write("/tmp/without-m-key", WITHOUT_M_KEY, 0o755)
            node.write("/tmp/traps", "")
            for tool in tools:
                node.write(f"/tmp/with-m-key/{tool}", node.path(f"/usr/local/bin/{tool}").read_text(), 0o755)
                node.run("mount", "--bind", "/tmp/without-m-key", f"/usr/local/bin/{tool}")
        try:
            yield
        finally:
            for node in self.managers:
                node.run("umount", "--lazy", *(f"/usr/local/bin/{tool}" for tool in tools))
            self.set_sa_key(master, "0x1")

    def load_and_wait(self, text: str, afresh: bool = False) -> None:
        """Returns when the master has begun to set the ports by that file.  OpenSM remembers partitions from one
        file to the next; 'afresh' has it forget them first, as a restart does."""
        witness = HCAS[-1]
        before = CLOSED if afresh else self.master.path(PARTITIONS_FILE).read_text()
        self.load(f"{before}witness=0x7000 : {witness.guid:#x};\n")
        wait_for(lambda: 0x7000 in self.tables(witness)[0], "a sweep")
        self.load(text)
        wait_for(lambda: 0x7000 not in self.tables(witness)[0], "a sweep")

    def describe(self, settings: str, name: str = "hall") -> None:
        """Writes the fabric's file and its credentials on the front-end."""
        node = self.frontend.node
        node.run("install", "-d", "-o", "oneadmin", self.directory, f"{self.directory}/fabrics")
        node.write(f"{self.directory}/fabrics/{name}.conf", settings, owner="oneadmin")
        node.write(f"{self.directory}/ufm-password", f"{UFM_PASSWORD}\n", 0o600, "oneadmin")
        for file in ("ufm.crt", "client.crt", "client.key"):
            node.write(f"{self.directory}/{file}", (UFM_DIRECTORY / file).read_text(), 0o600, "oneadmin")

    def settings(self, backend: str) -> str:
        if backend == "opensm":
            return f"backend = opensm\nsubnet_managers = {' '.join(MANAGERS)}\n"
        return (f"url = https://{self.master.name}\nca_file = {self.directory}/ufm.crt\n"
                f"password_file = {self.directory}/ufm-password\nsubnet_managers = {self.master.name}\n")

    def show_guids(self, host: Hypervisor, shown: bool) -> None:
        """sysfs has them only while the host's own driver is bound."""
        for hca in (hca for hca in HCAS if hca.host == host.name):
            directory = host.node.home / "pci/devices" / hca.address / "infiniband"
            shutil.rmtree(directory, ignore_errors=True)
            if shown:
                port = directory / f"mlx5_{hca.number}/ports/1"
                (port / "gids").mkdir(parents=True)
                (port / "link_layer").write_text("InfiniBand\n")
                (port / "gids/0").write_text(":".join(re.findall("....", f"fe80{hca.guid:028x}")) + "\n")

    def ufm(self, method: str, path: str, body: Optional[dict[str, Any]] = None) -> Any:
        """As an administrator."""
        context = ssl.create_default_context(cafile=UFM_DIRECTORY / "ufm.crt")
        context.check_hostname = False
        request = urllib.request.Request(
            f"https://{ADDRESSES[self.master.name]}/ufmRest{path}", json.dumps(body or {}).encode(), method=method,
            headers={"Content-Type": "application/json",
                     "Authorization": "Basic " + base64.b64encode(f"admin:{UFM_PASSWORD}".encode()).decode()})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=context))
        with opener.open(request, timeout=30) as reply:
            return json.loads(reply.read() or "{}")

    def load(self, text: str) -> None:
        """As an operator who edits each subnet manager's file."""
        for node in self.managers:
            node.write(f"{PARTITIONS_FILE}.edited", text)
            node.path(f"{PARTITIONS_FILE}.edited").rename(node.path(PARTITIONS_FILE))
        self.master.run("pkill", "-HUP", "-x", "opensm")

    def tables(self, *hcas: Hca) -> list[list[int]]:
        """The keys in each port's own table: slot 0, then the others in order."""
        script = "".join(f"smpquery pkeys {self.lids[hca.guid]}\n" for hca in hcas)
        tables = [[int(key, 16) for key in re.findall(r"0x\w{4}", text)]
                  for text in self.master.run("sh", "-ec", script).stdout.split("capacity")[:-1]]
        return [[table[0], *sorted(filter(None, table[1:]))] for table in tables]

    def broadcast_group(self, pkey: int, member: Hca) -> dict[str, int]:
        """The codes of the MTU and the rate of the PKey's IPoIB group, which only a member is told."""
        text = self.master.run("env", f"SIM_HOST={member.label}", "saquery", "MCMR",
                               "--mgid", f"ff12:401b:{0x8000 | pkey:x}::ffff:ffff").stdout
        return {name.lower(): int(code, 16) & 0x3f for name, code in re.findall(r"(?i)\b(mtu|rate)\.+(\w+)", text)}

    def has_path(self, source: Hca, target: Hca) -> bool:
        return "PathRecord" in self.master.run(
            "saquery", "--src-to-dst", f"{self.lids[source.guid]}:{self.lids[target.guid]}").stdout

    def have_paths(self, pairs: Sequence[tuple[Hca, Hca]]) -> list[bool]:
        """As has_path(), with one visit to the manager."""
        script = "".join(f"saquery --src-to-dst {self.lids[a.guid]}:{self.lids[b.guid]}; echo next\n" for a, b in pairs)
        return ["PathRecord" in text for text in self.master.run("sh", "-ec", script).stdout.split("next\n")[:-1]]
