"""The whole lab: how it is put together, and what the demo and the tests do with it."""
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterable, Optional, Sequence

from lab import layout, service_vm
from lab.frontend import Frontend
from lab.hypervisor import Hypervisor
from lab.infiniband import InfiniBand
from lab.layout import ENDPOINT, GPU_BUSES, HOSTS, LEAVES, NORTH_PORTS, POD, RAILS, ROOT, SPINES, Rail
from lab.node import Node, Result, make_key, sh, wait_for
from lab.opennebula import PASSWORD
from lab.switch import Switch

VNIS = {"alice": 10100, "bob": 10200}
APPROVAL = 7106
PARKED = "spxpark down"
# The bits of an ACL rule.
GROUP, ALL, VM, HOST, NET, CLUSTER, DOCUMENT = (1 << bit for bit in (33, 34, 36, 37, 38, 45, 46))

Endpoint = tuple[int, Rail]


def vm_template(modules: Iterable[int] = (), rails: Iterable[Rail] = (), vnet: str = "",
                rail_vnet: str = "") -> str:
    """With 'rail_vnet' the SuperNICs are of TYPE=NIC, else plain PCI devices."""
    as_nic = f',TYPE="NIC",NETWORK="{rail_vnet}"' if rail_vnet else ""
    return "\n".join([
        'CPU="0.01"', 'MEMORY="32"',
        *(f'PCI=[SHORT_ADDRESS="{layout.address(GPU_BUSES[module])}"]' for module in modules),
        *(f'PCI=[SHORT_ADDRESS="{rail.address}"{as_nic}]' for rail in rails),
        *([f'NIC=[NETWORK="{vnet}"]'] if vnet else []), ""])


def generic_template(gpus: int, nics: int = 0, vnet: str = "") -> str:
    """What a tenant would write: so many of each kind, and a context."""
    return (vm_template(vnet=vnet) + 'CONTEXT=[NETWORK="YES"]\n'
            + 'PCI=[VENDOR="10de",DEVICE="2330",CLASS="0302"]\n' * gpus + 'PCI=[VENDOR="15b3",DEVICE="a2dc"]\n' * nics)


class Cloud:
    def __init__(self, frontend: Optional[Frontend] = None) -> None:
        self.frontend = frontend or Frontend()
        self.one = self.frontend.one
        self.hosts = {name: Hypervisor(name) for name in HOSTS}
        self.leaves = {name: Switch(name) for name in LEAVES}
        self.spines = {name: Switch(name) for name in SPINES}
        self.switches = self.leaves | self.spines
        self.host_ids: dict[str, int] = {}
        self.fabric: Optional[InfiniBand] = None

    def infiniband(self) -> InfiniBand:
        """It is started when it is first needed."""
        if not self.fabric:
            self.fabric = InfiniBand(self.frontend)
            if self.fabric.master.daemons:
                self.fabric.read_lids()
            else:
                self.fabric.start()
        return self.fabric

    @classmethod
    def attach(cls) -> "Cloud":
        """To the one that another program has started."""
        cloud = cls()
        cloud.host_ids = {name: cloud.one.find("host", name) for name in HOSTS}
        return cloud

    @classmethod
    def start(cls, frontend: Optional[Frontend] = None, stock: bool = False, emulates: bool = True,
              with_ips: bool = False, blank_switches: bool = False) -> "Cloud":
        """With 'stock', onefabric is installed but not set up.  Else it is set up without 'setup'.
        'with_ips' is for the tenants' vNets, which otherwise lease only MAC addresses."""
        cloud = cls(frontend)
        cloud.frontend.stock = stock
        cloud.start_machines(emulates)
        if not blank_switches:
            cloud.configure_switches(POD.directory)
        cloud.add_hosts()
        cloud.add_users(with_ips)
        if not stock:
            cloud.add_reader()
            cloud.authorise_hosts()
            cloud.install_settings()
            cloud.onefabric("wiring", "import", "examples/cabling.csv")
        for name, number in cloud.host_ids.items():
            wait_for(lambda: cloud.one.info("host", number).findtext("STATE") == "2" if stock else
                     cloud.monitored(name, "ONEFABRIC_NVSWITCH_STATE") == ["READY"],
                     f"the first monitoring of {name}", 300)
        if not blank_switches:
            cloud.await_sessions()
        return cloud

    def start_machines(self, emulates: bool) -> None:
        frontend, hosts, switches = self.frontend, self.hosts.values(), self.switches.values()
        nodes = [frontend.node, *(host.node for host in hosts), *(switch.node for switch in switches)]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Node.boot, nodes))
        self.pull_cables({node.name: node.pid for node in nodes})
        for number, (name, (switch, port)) in enumerate(NORTH_PORTS.items(), 1):
            self.plug_in(name, switch, port)
            sh("ip", "-n", name, "address", "add", f"198.51.100.{number}/24", "dev", "north0")
        oneadmin_key, leaf_key = make_key(ROOT / "oneadmin_key"), make_key(ROOT / "leaf_key")
        service_vm.build_image()
        with ThreadPoolExecutor() as pool:
            for job in [*(pool.submit(host.start, oneadmin_key, emulates) for host in hosts),
                        *(pool.submit(switch.start, "" if frontend.stock else leaf_key) for switch in switches)]:
                job.result()
        frontend.prepare_oneadmin(ROOT / "oneadmin_key",
                                  "".join(host.node.known_host() for host in hosts))
        frontend.start()

    @staticmethod
    def pull_cables(pids: dict[str, int]) -> None:
        """Those of the plan's topology.  A host's end is named after the NIC that the plan's wiring has there."""
        nics = {POD.far_ends[rail.leaf, rail.port]: rail.device for rail in RAILS}
        sh("ip", "-batch", "-", stdin="".join("link add {} type veth peer {}\n".format(
            *(f"{nics.get(end, end[1])} netns {pids[end[0]]}" for end in cable)) for cable in POD.cables))

    def configure_switches(self, plan: Path) -> list[str]:
        """Each gets its file of what 'pod plan' has written.  Returns their names."""
        scripts = [(plan / f"switches/{name}.sh").read_text() for name in self.switches]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Switch.paste, self.switches.values(), scripts))
        return list(self.switches)

    def await_sessions(self) -> None:
        for name, switch in self.switches.items():
            wait_for(switch.has_all_sessions, f"BGP on {name}")

    def plug_in(self, server: str, leaf: str, port: str) -> None:
        """The server is a network namespace, and its end of the cable is north0."""
        sh("ip", "netns", "add", server)
        sh("ip", "-n", server, "link", "add", "north0", "up", "type", "veth", "peer", port,
           "netns", self.leaves[leaf].node.pid)

    def pull_out(self, server: str) -> None:
        """Its port must be in the default VRF."""
        sh("ip", "-n", server, "link", "delete", "north0")
        sh("ip", "netns", "delete", server)

    def add_hosts(self) -> None:
        for name in HOSTS:
            self.host_ids[name] = self.one.call("host.allocate", name, "kvm", "qemu", 0)

    def forget_approvals(self) -> None:
        """Leaves the wiring as a release without approvals stored it."""
        for document in self.one.xml("documentpool.info", -2, -1, -1, APPROVAL):
            self.one.call("document.delete", int(document.findtext("ID", "")))

    def approve_wiring(self) -> None:
        """Makes whatever the hosts' templates have count, mistakes included, as an upgrade does.  The command
        approves first, and then fails if it finds such a mistake."""
        self.forget_approvals()
        self.onefabric("wiring", "approve", check=False)

    def add_user(self, name: str) -> int:
        """With a group of the same name, and the rights that OpenNebula gives by default."""
        group = self.one.call("group.allocate", name)
        self.one.call("acl.addrule", f"{GROUP | group:x}", f"{VM | NET | DOCUMENT | ALL:x}", "8")
        return int(self.one.call("user.allocate", name, PASSWORD, "core", [group]))

    def add_vnet(self, name: str, owner: str, extra: str = "", first_ip: Optional[str] = None) -> int:
        kind = f'TYPE="IP4",IP="{first_ip}"' if first_ip else 'TYPE="ETHER"'
        number = self.one.call("vn.allocate", f'NAME="{name}"\nVN_MAD="dummy"\nBRIDGE="north"\n'
                               f'AR=[{kind},SIZE="64"]\n{extra}', 0)
        self.one.call("vn.chown", number, self.one.find("user", owner), self.one.find("group", owner))
        wait_for(lambda: self.one.info("vn", number).findtext("STATE") == "1", f"vNet {name}")
        return int(number)

    def add_users(self, with_ips: bool) -> None:
        for index, (name, vni) in enumerate(VNIS.items()):
            self.add_user(name)
            self.add_vnet(f"{name}-ns", name, f'SPX_VNI="{vni}"', f"10.0.{index}.1" if with_ips else None)
            self.add_vnet(f"{name}-ew", name)

    def add_reader(self) -> None:
        group = self.one.call("group.allocate", "onefabric")
        self.one.call("acl.addrule", f"{GROUP | group:x}",
                      f"{VM | HOST | NET | CLUSTER | DOCUMENT | ALL:x}", "1")
        self.one.call("user.allocate", "onefabric", PASSWORD, "core", [group])

    def authorise_hosts(self) -> None:
        """Each host gets a key that can only ask the front-end for a sync of that host."""
        frontend, lines = self.frontend, ""
        for name, host in self.hosts.items():
            command = " ".join([*frontend.environment, f"{frontend.remotes}/onefabric/sync",
                                "--for-host", str(self.host_ids[name])])
            lines += f'restrict,command="{command}" {make_key(host.node.home / "key")}'
            host.node.write("/etc/one/onefabric/frontend_key", (host.node.home / "key").read_text(),
                            0o600, "oneadmin")
            host.node.write("/etc/one/onefabric/frontend_known_hosts", frontend.node.known_host())
        frontend.node.write("/var/lib/one/.ssh/authorized_keys", lines, 0o600, "oneadmin")

    def install_settings(self, settings: str = "", run_on: str = "host") -> None:
        """The leaf key and an account in oned go only where a sync runs."""
        known = "".join(switch.node.known_host() for switch in self.switches.values())
        key = (ROOT / "leaf_key").read_text()
        if "frontends" not in settings:
            settings = f"frontends = frontend\n{settings}"
        # The lab's leaves have no firewall, and tests come faster than VMs do.
        if "leaf_logins_per_minute" not in settings:
            settings = f"leaf_logins_per_minute = 100000\n{settings}"
        for node, etc in [(self.frontend.node, self.frontend.etc),
                          *((host.node, "/etc/one") for host in self.hosts.values())]:
            secrets = {f"{etc}/onefabric/leaf_key": key}
            node.write(f"{etc}/onefabric.conf", f"run_on = {run_on}\n{settings}")
            node.write(f"{etc}/onefabric/leaf_known_hosts", known)
            if node is not self.frontend.node:
                secrets["/var/lib/one/.one/one_auth"] = f"onefabric:{PASSWORD}\n"
                node.write("/var/lib/one/.one/one_endpoint", f"{ENDPOINT}\n")
            for path, text in secrets.items():
                if run_on == "host" or node is self.frontend.node:
                    node.write(path, text, 0o600, "oneadmin")
                else:
                    node.path(path).unlink(missing_ok=True)

    def onefabric(self, *words: object, check: bool = True, user: str = "oneadmin") -> Result:
        # LeakSanitizer cannot inspect a process that may become root again.
        options = ["LSAN_OPTIONS=detect_leaks=0"] if user == "root" else []
        return self.frontend.node.run("env", *self.frontend.environment, *options, "onefabric", *words,
                                      user=user, check=check)

    def set_up(self) -> list[str]:
        """From stock to observing hosts, as the manual says.  Returns what each command said last."""
        said = [self.onefabric("setup", user="root").stdout]
        for switch in self.switches.values():
            switch.type(said[0])
        self.frontend.restart()
        said += [self.onefabric("wiring", "import", "examples/cabling.csv").stdout,
                 self.onefabric("setup", "--yes", user="root").stdout]
        wanted = {"0302", "0200", *(["0207"] if self.fabric else [])}
        for number in self.host_ids.values():
            wait_for(lambda: wanted <= (found := self.device_classes(number)) and "0680" not in found,
                     "the hosts to offer their GPUs and NICs, and no NVSwitch", 90)
        return [text.splitlines()[-1] for text in said]

    def device_classes(self, host_id: int) -> set[str]:
        return {node.text or "" for node in self.one.info("host", host_id).findall("HOST_SHARE/PCI_DEVICES/PCI/CLASS")}

    def request(self, user: str, template: str) -> int:
        """Leaves the VM to the scheduler."""
        return int(self.one.as_user(user).call("vm.allocate", template, False))

    def rails_of(self, vm_id: int) -> list[Rail]:
        vm = self.one.info("vm", vm_id)
        addresses = [node.text for node in vm.findall("TEMPLATE/PCI/SHORT_ADDRESS")]
        host = vm.findall("HISTORY_RECORDS/HISTORY/HOSTNAME")[-1].text or ""
        return [rail for rail in layout.rails_of(host) if rail.address in addresses]

    def runs(self, vm_id: int) -> bool:
        """RUNNING alone is also a step in re-pinning."""
        vm = self.one.info("vm", vm_id)
        return (self.one.state(vm_id) == "RUNNING" and self.hosts[
            vm.findall("HISTORY_RECORDS/HISTORY/HOSTNAME")[-1].text or ""].node.path(
                f"/run/libvirt/qemu/one-{vm_id}.pid").exists())

    def launch(self, user: str, host: str, template: str) -> int:
        """Has the VM deployed, and does not wait for it."""
        pinned = f'{template}SCHED_REQUIREMENTS="ID = {self.host_ids[host]}"\n'
        vm_id = int(self.one.as_user(user).call("vm.allocate", pinned, True))
        self.one.call("vm.deploy", vm_id, self.host_ids[host], False, -1)
        return vm_id

    def monitored(self, host: str, path: str) -> list[str]:
        found = self.one.info("host", self.host_ids[host]).findall(f"TEMPLATE/{path}")
        return [node.text or "" for node in found]

    def ports(self) -> dict[Rail, str]:
        """The state of each rail's leaf port, from the leaves' kernels."""
        found = {name: leaf.ports() for name, leaf in self.leaves.items()}
        return {rail: found[rail.leaf].get(rail.port, "moving") for rail in RAILS}

    def ping(self, sources: Sequence[Endpoint], targets: Sequence[str], size: int = 84) -> list[list[bool]]:
        """Whether each source, a VM and one of its rails, reaches each address with a packet of that size."""
        pings = [[self.hosts[rail.host].start_ping(vm_id, rail.nic_ip, target, size) for target in targets]
                 for vm_id, rail in sources]
        return [[ping.wait() == 0 for ping in row] for row in pings]
