"""A host with an HGX B200 board.  It joins the cloud only for those who ask, and its Service VM runs without QEMU."""
from lab import service_vm
from lab.cloud import Cloud, vm_template
from lab.hypervisor import Hypervisor
from lab.layout import B200_HOST, GPU_BUSES, ROOT, address
from lab.node import wait_for
from lab.standins.monitor import PID_FILE

DISK = f"/var/lib/lab-disks/{service_vm.NAME}"


def b200_template(gpus: int) -> str:
    return vm_template() + 'PCI=[VENDOR="10de",DEVICE="2901",CLASS="0302"]\n' * gpus


class B200(Hypervisor):
    def __init__(self, cloud: Cloud) -> None:
        super().__init__(B200_HOST)
        self.cloud = cloud

    def deliver(self) -> None:
        """With the appliance's image, and the map of its GPUs.  Nothing has started the Service VM."""
        node = self.node
        if not node.daemons:
            node.boot()
            # Or its libvirt would start QEMU, to ask what it can do.
            node.run("cp", "-a", self.cloud.hosts["gpu01"].node.home / "var/cache/libvirt", "/var/cache")
            self.start_system((ROOT / "oneadmin_key.pub").read_text())
            self.configure_service()
            with self.cloud.frontend.node.path("/var/lib/one/.ssh/known_hosts").open("a") as known:
                known.write(node.known_host())
        node.write("/etc/one/onefabric/gpumap",
                   "".join(f"{module} {address(bus)}\n" for module, bus in GPU_BUSES.items()), owner="oneadmin")

    def leave_out_of_image(self, *names: str) -> None:
        """Packages and kernel modules, from the Service VM's next boot on."""
        self.node.write(f"{DISK}/lacks", "".join(f"{name}\n" for name in names))

    def join(self) -> None:
        self.cloud.hosts[self.name] = self
        self.cloud.install_settings()
        self.cloud.host_ids[self.name] = self.cloud.one.call("host.allocate", self.name, "kvm", "qemu", 0)
        wait_for(self.is_reported, f"the first monitoring of {self.name}")

    def is_reported(self) -> bool:
        """On a busy machine the probe can run out of time, and is then run again."""
        state = self.cloud.monitored(self.name, "ONEFABRIC_NVSWITCH_STATE")
        if state == ["READY"] and self.cloud.monitored(self.name, "ONEFABRIC_GUEST_DRIVER"):
            return True
        if any(state):
            self.cloud.one.call("host.update", self.cloud.host_ids[self.name], 'ONEFABRIC_NVSWITCH_STATE=""', 1)
            self.node.run("sh", "-c", f"kill -USR1 $(cat {PID_FILE})")
        return False

    def take_resets(self) -> list[int]:
        """The modules whose GPUs were reset since the last call."""
        files = {module: self.node.path(f"/sys/bus/pci/devices/{address(bus)}/reset")
                 for module, bus in GPU_BUSES.items()}
        modules = [module for module, file in files.items() if file.read_text()]
        for module in modules:
            files[module].write_text("")
        return modules

    def take_away(self) -> None:
        """Behind the product's back, once its VMs are gone.  The machine stays up, for the next use."""
        self.node.write(str(PID_FILE), "", owner="oneadmin")
        for domain in [*self.domains(), service_vm.NAME]:
            self.virsh("destroy", domain, check=False)
        self.node.run("rm", "-rf", "/var/lib/one/onefabric", DISK)
        self.take_resets()
        self.cloud.hosts.pop(self.name, None)
        if self.name in self.cloud.host_ids:
            self.cloud.one.call("host.delete", self.cloud.host_ids.pop(self.name))
