"""A large cloud for the benchmarks, around the lab's front-end.  Its hosts and leaves are on paper: real SSH,
hooks and NVUE calls, but no libvirt and no datapath.  Each 64 hosts have 8 leaves, one for each rail."""
import base64
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from lab import layout
from lab.cloud import Cloud, vm_template
from lab.layout import ADDRESSES, GPU_BUSES, NIC_BUSES, ROOT, Rail
from lab.node import Node, make_key, wait_for
from lab.sandbox import CODE
from lab.standins import paper_host
from lab.standins.nvue.client import SOCKET
from lab.standins.oned.drivers import REMOTES
from lab.switch import Switch

HOSTS_PER_UNIT = 64
RAILS = [Rail("gpu01", number) for number in range(len(NIC_BUSES))]
WHOLE_HOST = vm_template(GPU_BUSES, RAILS, vnet="")


@dataclass
class Machine:
    id: int
    name: str
    node: Node
    environment: list[str]


class PaperLeaf(Switch):
    def __init__(self, number: int) -> None:
        self.name = f"paper{number}"
        ADDRESSES[self.name] = f"192.0.2.{100 + number}"
        self.node = Node(self.name)

    def start(self, public_key: str) -> None:
        self.node.boot()
        self.node.start("nvued", sys.executable, "-m", "lab.standins.nvue.paper", self.name, HOSTS_PER_UNIT)
        self.node.write("/var/lib/onefabric/.ssh/authorized_keys", public_key, owner="onefabric")
        self.start_sshd()
        wait_for(self.node.path(SOCKET).exists, f"nvued on {self.name}", 120)

    def logins(self) -> int:
        return (self.node.home / "sshd.log").read_text().count("Accepted publickey")


class Fleet:
    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.one, self.frontend = cloud, cloud.one, cloud.frontend.node
        self.leaves: list[PaperLeaf] = []
        self.hosts: list[Machine] = []
        self.hosts_in_use = 0
        ADDRESSES["fleet"] = "192.0.2.99"
        self.node = Node("fleet")
        self.node.boot()
        self.node.run("ip", "route", "add", "local", "198.18.0.0/16", "dev", "lo")
        self.frontend.run("ip", "route", "add", "198.18.0.0/16", "via", self.node.address)
        self.node.write("/var/lib/one/.ssh/authorized_keys", (ROOT / "oneadmin_key.pub").read_text(), owner="oneadmin")
        self.node.start_sshd("MaxStartups 200")
        with self.frontend.path("/var/lib/one/.ssh/known_hosts").open("a") as known:
            known.write(f"198.18.* {(self.node.home / 'host_key.pub').read_text()}")
        self.frontend.stop("sshd")
        self.frontend.start_sshd("MaxStartups 50:30:200")
        self.install_programs()
        cloud.onefabric("tenant", "create", "alice", "--vnet", "alice-ns")

    def install_programs(self) -> None:
        self.node.run("cp", "-rL", self.frontend.path("/var/lib/one/remotes"), REMOTES)
        self.node.write(f"{REMOTES}/onefabric/host",
                        f"#!{sys.executable} -IS\n" + (CODE / "lab/standins/paper_host.py").read_text(), 0o755)
        self.node.run("install", "-d", "-o", "oneadmin", paper_host.DIRECTORY)
        requests = "".join(json.dumps({"version": 1, "action": action, "arguments": {}, "timeout": 60}) + "\n"
                           for action in ("inspect", "partitions", "print-partitions", "audit"))
        for name, verb in ("busy", "activate"), ("idle", "deactivate"):
            self.cloud.onefabric(verb, 0, "--host", "gpu02")
            replies = self.cloud.hosts["gpu02"].node.run(f"{REMOTES}/onefabric/host", "serve", user="oneadmin",
                                                         stdin=requests).stdout
            self.note(name, {json.loads(request)["action"]: json.loads(reply)["result"]
                             for request, reply in zip(requests.splitlines(), replies.splitlines())})

    def note(self, name: str, value: object) -> None:
        self.node.write(f"{paper_host.DIRECTORY}/{name}", json.dumps(value), owner="oneadmin")

    def configure(self, run_on: str = "frontend") -> None:
        """With the limit of logins that a real leaf has."""
        self.cloud.install_settings("leaf_logins_per_minute = 50\n", run_on)
        peers = [*(leaf.node for leaf in self.leaves), *(self.cloud.fabric.managers if self.cloud.fabric else [])]
        for node in self.frontend, self.cloud.hosts["gpu01"].node:
            with node.path("/etc/one/onefabric/leaf_known_hosts").open("a") as known:
                known.write("".join(peer.known_host() for peer in peers))
            node.run("rm", "-rf", "/var/lib/one/onefabric/logins")

    def wiring(self, number: int) -> str:
        unit, place = divmod(number, HOSTS_PER_UNIT)
        return "".join(
            f'SPX_NIC=[SHORT_ADDRESS="{rail.address}",SPX_NIC_IP="172.{16 + 2 * rail.number}.{1 + unit}.{2 * place}",'
            f'SPX_LEAF_IP="{self.leaves[unit * len(RAILS) + rail.number].node.address}",'
            f'SPX_LEAF_PORT="swp{1 + place // 2}s{place % 2}"]\n' for rail in RAILS)

    def grow(self, count: int) -> list[Machine]:
        """To that many hosts."""
        leaves = [PaperLeaf(number) for number in range(len(self.leaves), -(-count // HOSTS_PER_UNIT) * len(RAILS))]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(PaperLeaf.start, leaves, [(ROOT / "leaf_key.pub").read_text()] * len(leaves)))
        self.leaves += leaves
        for number in range(len(self.hosts), count):
            name = f"198.18.{number // 250}.{1 + number % 250}"
            host_id = self.one.call("host.allocate", name, "dummy", "qemu", 0)
            self.one.call("host.update", host_id, self.wiring(number), 1)
            self.one.server.lab.system(host_id, True, 'ONEFABRIC_MODE="enforce"\n')
            self.hosts.append(Machine(host_id, name, self.node, [f"ONEFABRIC_CONF=/etc/one/{name}.conf"]))
        self.configure()
        self.cloud.approve_wiring()
        return self.hosts[:count]

    def authorise(self, host: Machine) -> None:
        """Lets its hooks ask the front-end."""
        key = self.node.home / f"{host.name}.key"
        if key.exists():
            return
        with self.frontend.path("/var/lib/one/.ssh/authorized_keys").open("a") as keys:
            keys.write(f'restrict,command="/var/lib/one/remotes/onefabric/sync --for-host {host.id}" {make_key(key)}')
        self.node.write(f"/etc/one/{host.name}.key", key.read_text(), 0o600, "oneadmin")
        self.node.write("/etc/one/onefabric/frontend_known_hosts", self.frontend.known_host())
        self.node.write(f"/etc/one/{host.name}.conf",
                        f"run_on = frontend\nfrontends = frontend\nfrontend_key = /etc/one/{host.name}.key\n")

    def place(self, user: str, host: Machine, template: str, state: str) -> int:
        """oned takes the VM to be there, and runs no driver."""
        vm_id = int(self.one.as_user(user).call("vm.allocate", template, True))
        self.one.server.lab.place(vm_id, host.id, state)
        return vm_id

    def show_domain(self, host: Machine, vm_id: int, runs: bool) -> None:
        devices = [layout.address(bus) for bus in (*GPU_BUSES.values(), *NIC_BUSES)]
        self.note(f"{host.name}.domains", {f"one-{vm_id}": devices} if runs else {})

    def hook_script(self, host: Machine, vm_id: int, *steps: str) -> list[str]:
        """The command that runs the gate or network hooks as oned's drivers would."""
        directory = f"/var/lib/one/datastores/0/{vm_id}"
        host.node.write(f"{directory}/vm.xml", self.one.call("vm.info", vm_id))
        cut_down = str(self.one.server.lab.hook_input(vm_id))
        host.node.write(f"{directory}/input", base64.b64encode(cut_down.encode()).decode())
        lines = [f"{REMOTES}/onefabric/gate deploy {directory}/deployment.0 {host.name} {vm_id} {host.name}"
                 if step == "gate" else f"{REMOTES}/vnm/dummy/{step}.d/50-onefabric {host.name} <{directory}/input"
                 for step in steps]
        return host.node.argv(["env", *host.environment, "sh", "-ec", "\n".join(lines)], "oneadmin")
