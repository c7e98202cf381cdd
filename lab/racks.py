"""Two NVL72 racks around a cloud.  Some of their trays are its hosts, with real sshd and libvirt, and no Service VM."""
from concurrent.futures import ThreadPoolExecutor
from typing import Iterable, NamedTuple

from lab.cloud import Cloud, vm_template
from lab.hypervisor import Hypervisor
from lab.layout import RACKS, ROOT, TRAY_GPUS, TRAYS
from lab.node import wait_for
from lab.nvlink import SERVER_NAME, Switches
from lab.standins.monitor import PID_FILE
from lab.standins.nmxc.domain import Domain, Gpu
from lab.standins.nmxc.nvidia_smi import nvidia_smi

# In oneadmin's home: for each rack, what its administrator hands over.
EXAMPLES = "/var/lib/one/examples"
QEMU_CAPABILITIES = "var/cache/libvirt"
ANY_GPU = 'PCI=[VENDOR="10de",DEVICE="2941",CLASS="0302"]\n'


class Slot(NamedTuple):
    """A GPU, as OpenNebula knows it."""
    tray: str
    address: str

    @property
    def rack(self) -> str:
        return self.tray.partition("-")[0]

    def gpu(self, domain: Domain) -> Gpu:
        return next(gpu for gpu in domain.tray(TRAYS[self.rack].index(self.tray))
                    if gpu.module == TRAY_GPUS[self.address])


def slots_of(tray: str) -> list[Slot]:
    return [Slot(tray, address) for address in TRAY_GPUS]


def tray_template(slots: Iterable[Slot], vnet: str = "") -> str:
    return vm_template(vnet=vnet) + "".join(f'PCI=[SHORT_ADDRESS="{slot.address}"]\n' for slot in slots)


class Racks:
    def __init__(self, cloud: Cloud, trays: int = 3, racks: int = len(RACKS)) -> None:
        """The first 'trays' of each rack are hosts.  NMX-C always has all 18."""
        self.cloud = cloud
        self.frontend = cloud.frontend.node
        self.switches = {rack: Switches(rack) for rack in RACKS[:racks]}
        self.trays = {name: Hypervisor(name) for rack in self.switches for name in TRAYS[rack][:trays]}

    def start_tray(self, tray: Hypervisor) -> None:
        if tray.node.daemons:
            return
        tray.node.boot()
        # Or each libvirt would start QEMU, to ask what it can do.
        tray.node.run("cp", "-a", self.cloud.hosts["gpu01"].node.home / QEMU_CAPABILITIES, f"/{QEMU_CAPABILITIES}")
        tray.start_system((ROOT / "oneadmin_key.pub").read_text())
        with self.frontend.path("/var/lib/one/.ssh/known_hosts").open("a") as known:
            known.write(tray.node.known_host())

    def deliver(self) -> None:
        """The racks are as from the factory, and their trays are hosts that onefabric knows nothing of."""
        with ThreadPoolExecutor(4) as pool:
            for job in [*(pool.submit(switches.start) for switches in self.switches.values()),
                        *(pool.submit(self.start_tray, tray) for tray in self.trays.values())]:
                job.result()
        for rack, switches in self.switches.items():
            switches.renew()
            for name in ("ca.crt", "client.crt", "client.key"):
                self.frontend.write(f"{EXAMPLES}/{rack}/{name}", (switches.directory / name).read_text(), 0o600,
                                    "oneadmin")
        for name, tray in self.trays.items():
            self.save_sheet(name)
            self.cloud.hosts[name] = tray
            self.cloud.host_ids[name] = self.cloud.one.call("host.allocate", name, "kvm", "qemu", 0)
        for name in self.trays:
            wait_for(lambda: self.cloud.device_classes(self.cloud.host_ids[name]), f"the first monitoring of {name}")

    def save_sheet(self, tray: str) -> str:
        rack = slots_of(tray)[0].rack
        path = f"{EXAMPLES}/{rack}/{tray}.csv"
        self.frontend.write(path, nvidia_smi(self.switches[rack].read(), TRAYS[rack].index(tray)))
        return path

    def add_fabric(self, rack: str) -> str:
        """This and the next two are the operator's steps.  Each returns what the command printed."""
        self.frontend.run("chown", "oneadmin", f"{self.cloud.frontend.etc}/onefabric")
        return self.cloud.onefabric(
            "fabric", "add", rack, "--backend", "nmxc", "--addresses", ",".join(self.switches[rack].addresses),
            "--server-name", SERVER_NAME, "--ca-file", f"{EXAMPLES}/{rack}/ca.crt",
            "--certificate-file", f"{EXAMPLES}/{rack}/client.crt", "--key-file", f"{EXAMPLES}/{rack}/client.key").stdout

    def import_tray(self, tray: str, *options: str) -> str:
        return self.cloud.onefabric("wiring", "import", self.save_sheet(tray), "--host", tray, *options).stdout

    def remove_default_partition(self, rack: str) -> str:
        return self.cloud.onefabric("fabric", "enforce", rack, "--yes").stdout

    def set_up(self) -> None:
        """For a cloud that is connected without 'setup'.  The caller then installs settings with run_on = frontend."""
        self.deliver()
        self.cloud.authorise_hosts()
        for rack in self.switches:
            self.add_fabric(rack)
        for tray in self.trays:
            self.import_tray(tray)
        for rack in self.switches:
            self.remove_default_partition(rack)

    def take_away(self) -> None:
        """Behind the product's back.  Their machines stay up, for the next use."""
        for name, tray in self.trays.items():
            tray.node.write(str(PID_FILE), "", owner="oneadmin")
            for domain in tray.domains():
                tray.virsh("destroy", domain, check=False)
            tray.node.run("rm", "-rf", "/var/lib/one/onefabric")
            self.cloud.hosts.pop(name, None)
            self.cloud.host_ids.pop(name, None)
        for host in self.cloud.one.xml("hostpool.info"):
            if host.findtext("NAME", "").partition("-")[0] in RACKS:
                self.cloud.one.call("host.delete", int(host.findtext("ID", "")))
        self.frontend.run("sh", "-c", f"rm -rf {self.cloud.frontend.etc}/onefabric/domains "
                                      f"{self.cloud.frontend.remotes}/../onefabric/domain-*")
        self.cloud.approve_wiring()

    def slots_of_vm(self, vm_id: int) -> list[Slot]:
        vm = self.cloud.one.info("vm", vm_id)
        tray = vm.findall("HISTORY_RECORDS/HISTORY/HOSTNAME")[-1].text or ""
        return sorted(Slot(tray, node.text or "") for node in vm.findall("TEMPLATE/PCI/SHORT_ADDRESS"))

    def matrix(self, slots: list[Slot]) -> list[list[bool]]:
        """Who reaches whom, by the switches' own state.  A GPU in no partition does not even reach itself."""
        domains = {rack: switches.read() for rack, switches in self.switches.items()}
        return [[a.rack == b.rack and domains[a.rack].reaches(a.gpu(domains[a.rack]), b.gpu(domains[a.rack]))
                 for b in slots] for a in slots]

    def islands(self) -> list[list[Slot]]:
        """The GPUs of each partition that has any, whether their trays are hosts or not."""
        found: dict[tuple[str, int], list[Slot]] = {}
        for rack, switches in self.switches.items():
            domain = switches.read()
            for slot in (slot for tray in TRAYS[rack] for slot in slots_of(tray)):
                if partition := domain.partition_of(slot.gpu(domain)):
                    found.setdefault((rack, partition.id), []).append(slot)
        return sorted(found.values())
