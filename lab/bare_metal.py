"""A machine whose GPUs and NVSwitches are bound to NVIDIA's driver, with stand-ins for its tools."""
import shutil
from contextlib import ExitStack
from pathlib import Path

from lab.node import Node, write
from lab.sandbox import CODE

STATE = "/var/lib/nvidia-lab"
CONFIG = "/usr/share/nvidia/nvswitch/fabricmanager.cfg"
DRIVER = "570.148.08"
TOOLS = ["systemctl", "journalctl", "nvidia-smi", "dcgmi", "all_reduce_perf", "nvidia-imex-ctl", "modinfo", "modprobe",
         "dpkg", "apt-get", "rpm", "dnf"]
# The GPUs' id and number, and the same for the NVSwitches.
BOARDS = {"H100": ("2330", 8, "22a3", 4), "A100": ("20b2", 8, "1af1", 6), "B200": ("2901", 8, "", 0),
          "GB200": ("2941", 4, "", 0), "L40S": ("26b9", 2, "", 0)}


class BareMetal:
    """It is healthy at first, and lasts until 'undo' is closed."""

    def __init__(self, node: Node, undo: ExitStack, model: str = "H100") -> None:
        self.node = node
        self.root = node.home / "bare-metal"
        self.state = self.root / "state"
        gpu, gpus, switch, switches = BOARDS[model]
        undo.callback(shutil.rmtree, self.root)
        for number, (device, kind) in enumerate([(gpu, "0302")] * gpus + [(switch, "0680")] * switches):
            directory = self.device(number)
            for name, value in {"vendor": "10de", "device": device, "class": f"{kind}00"}.items():
                write(directory / name, f"0x{value}\n")
            (directory / "driver").symlink_to(f"../../drivers/nvidia{'' if kind == '0302' else '-nvswitch'}")
        for name in TOOLS:
            write(self.root / "tools" / name, (CODE / "lab/standins/guest/nvidia-tools").read_text(), 0o755)
        self.set(model=model, gpus=gpus, module=DRIVER, fm="" if model == "GB200" else DRIVER, nscq=DRIVER, jobs="",
                 history="", violations="", journal="", kernel="", enabled="", ib_umad="", dcgm="", imex="",
                 registered="")
        self.load(DRIVER)
        write(self.root / "share/nvswitch/fabricmanager.cfg", "FABRIC_MODE=0\nFABRIC_MODE_RESTART=1\n")
        (self.root / "modules-load.d").mkdir()
        node.run("mkdir", "-p", STATE, "/etc/modules-load.d")
        for name, place in {"pci": "/sys/bus/pci", "driver": "/proc/driver", "tools": "/usr/local/sbin", "state": STATE,
                            "share": "/usr/share/nvidia", "modules-load.d": "/etc/modules-load.d"}.items():
            node.run("mount", "--bind", self.root / name, place)
            undo.callback(node.run, "umount", "--lazy", place)
        node.write("/var/log/fabricmanager.log", "")
        self.run("systemctl", "start", "nvidia-fabricmanager")
        self.set(history="")

    def device(self, number: int) -> Path:
        return self.root / f"pci/devices/0000:{number + 16:02x}:00.0"

    def set(self, **facts: object) -> None:
        for name, value in facts.items():
            write(self.state / name, f"{value}\n" if value != "" else "", 0o666)

    def clear(self, *names: str) -> None:
        for name in names:
            (self.state / name).unlink(missing_ok=True)

    def lines(self, name: str) -> list[str]:
        return (self.state / name).read_text().splitlines()

    def load(self, version: str) -> None:
        write(self.root / "driver/nvidia/version",
              f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Wed Feb 18 05:56:34 UTC 2026\n")

    def run(self, tool: str, *words: str) -> None:
        self.node.run(f"/usr/local/sbin/{tool}", *words, check=False)

    def reboot(self) -> None:
        """With the installed module, and whatever Fabric Manager makes of that."""
        self.load(self.lines("module")[0])
        self.clear("active", "registered", "needs-reset")
        self.run("systemctl", "start", "nvidia-fabricmanager")
        self.set(history="")
