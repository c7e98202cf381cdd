"""What oned has done on hosts, over SSH."""
import base64
import shlex
import time
from typing import Optional

from lab import faults
from lab.layout import NO_LOCKED_MEMORY
from lab.node import sh
from lab.standins.oned import numa
from lab.standins.oned.objects import Host, Vm
from lab.standins.oned.template import Vector, fields

REMOTES = "/var/tmp/one"
ERROR_LENGTH = 130
AGENT = "<channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>"


class Failure(Exception):
    pass


def log(vm: Vm, text: str, module: str = "VMM") -> None:
    with open(f"/var/log/one/{vm.id}.log", "a") as file:
        file.writelines(f"{time.ctime()} [Z0][{module}][I]: {line}\n" for line in text.splitlines())


def run(vm: Vm, host: Host, *argv: object, stdin: str = "") -> str:
    """There is no timeout worth the name."""
    result = sh("ssh", host.name, shlex.join(map(str, argv)), stdin=stdin, check=False, timeout=3600)
    log(vm, result.stderr)
    if result.returncode:
        vm.user_template.set("ERROR", "".join(result.stderr.splitlines())[:ERROR_LENGTH])
        raise Failure()
    return result.stdout.strip()


def directory(vm: Vm) -> str:
    return f"/var/lib/one//datastores/0/{vm.id}"


def network(vm: Vm, host: Host, action: str, xml: Optional[str] = None) -> None:
    """Once for each distinct driver, each time with all the NICs."""
    arguments = {"post": [vm.deploy_id, host.name], "clean": [host.name]}.get(action, [])
    stdin = base64.b64encode((xml or vm.hook_xml()).encode()).decode() + "\n"
    for driver in dict.fromkeys(nic["VN_MAD"] for _, nic in vm.nics()):
        for _ in faults.runs_of(action):
            run(vm, host, f"{REMOTES}/vnm/{driver}/{action}", *arguments, stdin=stdin)


def kvm(vm: Vm, host: Host, action: str, *arguments: object, stdin: str = "") -> str:
    return run(vm, host, f"{REMOTES}/vmm/kvm/{action}", *arguments, vm.id, host.name, stdin=stdin)


def hostdev_xml(pci: Vector) -> str:
    address = " ".join(f"{key.lower()}='0x{pci[key]}'"
                       for key in ("DOMAIN", "BUS", "SLOT", "FUNCTION"))
    bus, slot = (pci["VM_BUS_INDEX"], "0") if "VM_BUS_INDEX" in pci else (pci["VM_BUS"], pci["VM_SLOT"])
    return (f"<hostdev mode='subsystem' type='pci' managed='yes'><source><address {address}/></source>"
            f"<address type='pci' bus='{bus}' slot='{slot}'/></hostdev>")


def context_disk_xml(vm: Vm) -> str:
    target = "dev='sda' bus='sata'" if numa.is_q35(vm) else "dev='hda'"
    return (f"<disk type='file' device='cdrom'><source file='{directory(vm)}/disk.0'/><target {target}/>"
            "<driver name='qemu' type='raw'/></disk>") * len(vm.template.vectors("CONTEXT"))


def write_context(vm: Vm) -> None:
    """The disk is context.sh itself, with no file system around it."""
    for context in vm.template.vectors("CONTEXT"):
        context |= {f"PCI{pci['PCI_ID']}_ADDRESS": pci["VM_ADDRESS"] for pci in vm.template.vectors("PCI")}
        run(vm, vm.host, "sh", "-c", 'mkdir -p "$0" && cat >"$0/new" && mv "$0/new" "$0/disk.0"', directory(vm),
            stdin="".join(f"{name}={shlex.quote(value)}\n" for name, value in context.items()))


def domain_xml(vm: Vm) -> str:
    kernel = "".join(fields(kernel=system["KERNEL"], initrd=system["INITRD"], cmdline=system["KERNEL_CMD"])
                     for system in vm.template.vectors("OS") if "KERNEL" in system)
    has_agent = any(features.get("GUEST_AGENT") == "yes" for features in vm.template.vectors("FEATURES"))
    machine = "q35" if numa.is_q35(vm) else "pc"
    return f"""<domain type='qemu'><name>one-{vm.id}</name><memory unit='MiB'>{vm.template.get("MEMORY")}</memory>
        <os><type arch='x86_64' machine='{machine}'>hvm</type>{kernel}</os>
        <features><acpi/></features>{NO_LOCKED_MEMORY}{numa.cpus_xml(vm)}
        <devices><emulator>/usr/bin/qemu-kvm-one</emulator>{AGENT if has_agent else ""}
        {numa.controllers_xml(vm)}
        {''.join(map(hostdev_xml, vm.template.vectors('PCI')))}{context_disk_xml(vm)}</devices>
        <metadata><one:vm xmlns:one='http://opennebula.org/xmlns/libvirt/1.0'>
        <one:uid>{vm.user.id}</one:uid></one:vm></metadata></domain>"""


def deploy(vm: Vm) -> None:
    write_context(vm)
    run(vm, vm.host, "sh", "-c", 'mkdir -p "$0" && cat >"$0/vm.xml"', directory(vm), stdin=vm.xml())
    vm.deploy_id = kvm(vm, vm.host, "deploy", f"{directory(vm)}/deployment.{len(vm.history) - 1}",
                       vm.host.name, stdin=domain_xml(vm))


def move_files(vm: Vm, source: Host) -> None:
    if source is not vm.host:
        sh("sh", "-c", f"ssh {source.name} tar -cP {directory(vm)} | ssh {vm.host.name} tar -xP",
           check=False)


def copy_remotes(host: Host) -> bool:
    return sh("rsync", "-La", "--delete", "/var/lib/one/remotes/", f"{host.name}:{REMOTES}",
              check=False).returncode == 0


def start_monitoring(host: Host) -> bool:
    return copy_remotes(host) and sh(
        "ssh", host.name, f"setsid -f monitord-client {host.id} {host.name} </dev/null &>/dev/null",
        check=False).returncode == 0
