"""The file system and the management network that all of the lab's machines start from."""
import argparse
import compileall
import os
import shutil
import stat
import sys
from pathlib import Path

from lab.layout import ADDRESSES, FAULTS, LEAF_TOOLS, POD, ROOT
from lab.node import COMMON_ETC, SANITIZER_LOGS, USERS, sh, write
from lab.pod import Pod

CHECKOUT = Path(__file__).resolve().parent.parent
CODE = ROOT / "code"
STAGE = ROOT / "stage"
WRITABLE_USR = ROOT / "usr"
KERNEL = CHECKOUT / "build/lab/kernel"
DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9),
           "tty": (5, 0), "ptmx": (5, 2), "net/tun": (10, 200)}
PROGRAMS = {"usr/bin/nv": "nvue.cli", "usr/bin/qemu-kvm-one": "emulator",
            "usr/local/bin/onevm": "commands", "usr/local/bin/onehost": "commands",
            "usr/local/bin/monitord-client": "monitor", "usr/local/bin/systemctl": "systemctl",
            "usr/local/bin/counted": "counted", "usr/local/bin/rank": "rank", "usr/local/bin/rack": "nmxc.cli"}
# ibsim is reached through abstract sockets, which belong to the first subnet manager's network.
# A tool may run once for each port, so the script starts no process that it can do without.
ON_IBSIM = f"""#!/bin/sh
cd /tmp
read -r manager <{ROOT}/nodes/sm01/pid
read -r host </proc/sys/kernel/hostname
for library in /usr/lib/*/umad2sim/libumad2sim.so; do :; done
export OSM_CACHE_DIR=/tmp OSM_TMP_DIR=/tmp SIM_HOST="${{SIM_HOST:-$host mlx5_0}}"
[ ! "/proc/$manager/ns/net" -ef /proc/self/ns/net ] || LD_PRELOAD=$library exec "/usr/sbin/${{0##*/}}" "$@"
exec nsenter --net="/proc/$manager/ns/net" env LD_PRELOAD="$library" "/usr/sbin/${{0##*/}}" "$@"
"""


def replace_dev() -> None:
    """Without /dev/kvm, which may exist and yet not work, and with a VFIO group to point at."""
    dev = ROOT / "dev"
    for name in ("net", "pts", "shm", "vfio"):
        (dev / name).mkdir(parents=True)
    (dev / "shm").chmod(0o1777)
    for name, (major, minor) in DEVICES.items():
        os.mknod(dev / name, stat.S_IFCHR, os.makedev(major, minor))
        (dev / name).chmod(0o666)
    for name, target in {"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"}.items():
        (dev / name).symlink_to(f"/proc/self/fd{target}")
    sh("mount", "--bind", "/dev/pts", dev / "pts")
    sh("mount", "--rbind", dev, "/dev")


def write_accounts() -> None:
    etc = COMMON_ETC
    write(etc / "passwd", "".join(f"{name}:x:{uid}:{uid}::{home}:/bin/bash\n"
                                  for name, (uid, home) in USERS.items()))
    write(etc / "shadow", "".join(f"{name}:*:19000::::::\n" for name in USERS))
    write(etc / "group", "".join(f"{name}:x:{uid}:\n" for name, (uid, _) in USERS.items())
          + "frrvty:x:9900:frr\nnvapply:x:9901:onefabric\ntty:x:5:\n")
    addresses = ADDRESSES | {name: switch.address for name, switch in Pod(POD.directory).switches.items()}
    write(etc / "hosts", "127.0.0.1 localhost\n"
          + "".join(f"{address} {name}\n" for name, address in addresses.items()))
    for service in ("frr", "sudo"):
        write(etc / "pam.d" / service, "".join(f"{step} required pam_permit.so\n"
                                               for step in ("auth", "account", "session")))
    write(etc / "nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\n")


def wrap(name: str, script: str) -> None:
    """Puts a script in a program's place, and the program beside it as real-NAME."""
    real = shutil.which(name, path=f"{ROOT}/packages/usr/bin:/usr/bin")
    assert real
    shutil.copy(real, ROOT / f"programs/usr/local/bin/real-{name}")
    write(ROOT / "programs/usr/bin" / name, script, 0o755)


def install(stage: Path) -> None:
    """On all machines at once."""
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(stage, STAGE, symlinks=True)
    sh("chmod", "-R", "a+rX", STAGE)
    sh("cp", "-dr", "--remove-destination", f"{STAGE}/usr/.", WRITABLE_USR)


def pod_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--ipv6", action="store_true")
    parser.add_argument("--planes", type=int, choices=(1, 2), default=1)
    return parser


def plan_pod(command: list[str]) -> None:
    """Before the command starts, since it reads the plan as it loads.  Its options say which pod it wants."""
    options, _ = pod_options().parse_known_args(command)
    sh("onefabric", "pod", "plan", CODE / f"lab/pods/planes-{options.planes}.conf", "--out", POD.directory,
       *["--ipv6"] * options.ipv6)


def prepare(stage: Path, command: list[str]) -> None:
    os.umask(0o022)
    sh("mount", "-t", "tmpfs", "-o", "mode=755", "lab", "/run")
    shutil.copytree(CHECKOUT / "lab", CODE / "lab", copy_function=shutil.copy)
    compileall.compile_dir(CODE, quiet=1)
    sh("chmod", "-R", "a+rX", CODE)
    for directory in (FAULTS, SANITIZER_LOGS):
        directory.mkdir()
        directory.chmod(0o777)
    for path, module in PROGRAMS.items():
        write(ROOT / "programs" / path,
              f"#!{sys.executable} -IS\nimport sys\nsys.path.insert(0, '{CODE}')\n"
              f"from lab.standins.{module} import main\nmain()\n", mode=0o755)
    for name in ("ip", "bridge"):
        write(LEAF_TOOLS / name, (CODE / "lab/standins/nvue/iproute2").read_text(), 0o755)
    for name in ("share/nvidia", "local/sbin"):
        (ROOT / "programs/usr" / name).mkdir(parents=True)
    (ROOT / "packages").mkdir()
    sh("mount", "--bind", CHECKOUT / "build/lab/root", ROOT / "packages")
    wrap("virsh", (CODE / "lab/standins/virsh").read_text())
    # OpenNebula takes its spelling of an address from lspci; the lab's has the domain.
    wrap("lspci", '#!/bin/sh\nexec /usr/local/bin/real-lspci -D "$@"\n')
    for name in ("opensm", "ibnetdiscover", "perfquery", "saquery", "sminfo", "smpquery"):
        write(ROOT / "programs/usr/local/bin" / name, ON_IBSIM, 0o755)
    changes, work = ROOT / "usr-changes", ROOT / "usr-work"
    for directory in (changes, work, WRITABLE_USR):
        directory.mkdir()
    layers = f"lowerdir={ROOT}/programs/usr:{ROOT}/packages/usr:/usr,upperdir={changes},workdir={work}"
    sh("mount", "-t", "overlay", "-o", layers, "lab", WRITABLE_USR)
    install(stage)
    sh("mount", "--bind", "-o", "ro", WRITABLE_USR, "/usr")
    sh("umount", "--lazy", "/sys")
    sh("mount", "-t", "sysfs", "lab", "/sys")
    replace_dev()
    plan_pod(command)
    write_accounts()
    sh("ip", "link", "set", "lo", "up")
    sh("ip", "link", "add", "management", "up", "type", "bridge")
    sh("ip", "address", "add", "192.0.2.1/24", "dev", "management")
