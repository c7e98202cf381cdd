"""The Service VM: a real domain with a real guest agent, around stand-ins for NVIDIA's tools."""
import re
import shutil
from pathlib import Path

from lab.bare_metal import TOOLS
from lab.layout import NO_LOCKED_MEMORY, SERVICE_VM_ROOT
from lab.node import sh
from lab.sandbox import CODE, KERNEL

NAME = "one-fabricmanager"
SCRIPT = "/usr/lib/one/opennebula-fabricmanager.rb"
IMAGE = SERVICE_VM_ROOT.parent
DISK = IMAGE / "service_FabricManager-7.2.1.qcow2"
SETTINGS = f"image_url = file://{DISK}\n"
# Hardening is dear under emulation: with programs at random addresses, QEMU translates each anew at every start.
COMMAND_LINE = ("quiet norandmaps nokaslr mitigations=off init_on_alloc=0 hardened_usercopy=off audit=0 lsm=capability "
                "randomize_kstack_offset=off cgroup_disable=memory transparent_hugepage=never no_timer_check "
                "cryptomgr.notests panic=-1")
# It boots from memory, so that it is quick without KVM.
TEMPLATE = f"""<domain type='qemu'>
  <memory unit='MiB'>256</memory>{NO_LOCKED_MEMORY}
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <kernel>{IMAGE}/vmlinuz</kernel>
    <initrd>{IMAGE}/initramfs</initrd>
    <cmdline>{COMMAND_LINE}</cmdline>
  </os>
  <features><acpi/></features>
  <devices>
    <emulator>/usr/bin/qemu-kvm-one</emulator>
    <disk type='file'><driver name='qemu' type='qcow2'/><target dev='vda' bus='virtio'/></disk>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
    <channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
  </devices>
</domain>"""


def build_image() -> None:
    """The shell, timeout and head are those of the appliance's Ubuntu, not BusyBox's."""
    root = SERVICE_VM_ROOT
    programs = ["/usr/sbin/qemu-ga", "/usr/bin/dash", "/usr/bin/timeout", "/usr/bin/head"]
    files = {name: Path(name) for name in
             ["/bin/busybox", *programs, *re.findall(r"(/\S+) \(0x", sh("ldd", *programs).stdout)]}
    files |= {f"/modules/{module.name}": module for module in KERNEL.rglob("virtio*.ko*")}
    files |= {"/init" if script.name == "init" else f"/usr/local/sbin/{script.name}": script
              for script in (CODE / "lab/standins/guest").iterdir()}
    files |= {f"/b200/{script.name}": script for script in (CODE / "lab/standins/guest_b200").iterdir()}
    for name, source in files.items():
        target = root / name.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (root / "bin/sh").symlink_to("/usr/bin/dash")
    (root / "tools").mkdir()
    for name in TOOLS:
        directory = "tools" if name in ("systemctl", "journalctl") else "usr/local/sbin"
        (root / directory / name).symlink_to("/usr/local/sbin/nvidia-tools")
    shutil.copy(next(KERNEL.glob("boot/vmlinuz-*")), IMAGE / "vmlinuz")
    sh("sh", "-c", f"cd {root} && find . | cpio -o -H newc >../initramfs")
    sh("qemu-img", "create", "-f", "qcow2", DISK, "1M")
