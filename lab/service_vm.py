"""The Service VM: a real domain with a real guest agent, around a stand-in nv-partitioner."""
import re
import shutil
from pathlib import Path

from lab.layout import ROOT
from lab.node import sh
from lab.sandbox import CODE, KERNEL

NAME = "one-fabricmanager"
IMAGE = ROOT / "service-vm"
DOMAIN = f"""<domain type='qemu'>
  <name>{NAME}</name>
  <memory unit='MiB'>256</memory>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <kernel>{IMAGE}/vmlinuz</kernel>
    <initrd>{IMAGE}/initramfs</initrd>
    <cmdline>quiet mitigations=off no_timer_check cryptomgr.notests panic=-1</cmdline>
  </os>
  <features><acpi/></features>
  <devices>
    <emulator>/usr/bin/qemu-system-x86_64</emulator>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
    <channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
  </devices>
</domain>"""


def build_image() -> None:
    root = IMAGE / "root"
    agent = "/usr/sbin/qemu-ga"
    files = {name: Path(name) for name in
             ["/bin/busybox", agent, *re.findall(r"(/\S+) \(0x", sh("ldd", agent).stdout)]}
    files |= {f"/modules/{module.name}": module for module in KERNEL.rglob("virtio*.ko*")}
    files["/init"] = CODE / "lab/standins/guest/init"
    files["/usr/local/sbin/nv-partitioner"] = CODE / "lab/standins/guest/nv-partitioner"
    for name, source in files.items():
        target = root / name.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (root / "bin/sh").symlink_to("busybox")
    shutil.copy(next(KERNEL.glob("boot/vmlinuz-*")), IMAGE / "vmlinuz")
    sh("sh", "-c", f"cd {root} && find . | cpio -o -H newc >../initramfs")
