"""A host's sysfs tree and SMBIOS tables."""
import struct
from pathlib import Path

from lab.layout import BRIDGE, GPU_BUSES, NIC_BUSES, NODE_MEMORY_KB, NUMA_NODES, cores_of, numa_node, pci_devices


def bridges_above(address: str) -> list[str]:
    """The Nth GPU and the Nth SuperNIC share a PCIe switch."""
    for nic, gpu in zip(NIC_BUSES, sorted(GPU_BUSES.values())):
        if address[5:7] in (nic, gpu):
            root = int(nic, 16) - 3
            return [f"pci0000:{root:02x}", f"0000:{root:02x}:01.0", f"0000:{root + 1:02x}:00.0",
                    f"0000:{root + 2:02x}:0{int(address[5:7] == gpu)}.0"]
    return [f"pci{address[:4]}:00", f"{address[:4]}:00:01.0"]


def vpd(is_marked: bool) -> bytes:
    """A ConnectX-7's name and its read-only resource, whose last entry is the checksum."""
    name = b"NVIDIA ConnectX-7"
    vendors = b"MLX:MN=MLNX:CSKU=V2:UUID=V3:PCI=V0:" + b"SMDL=SW_MNG:" * is_marked + b"MODL=C7010Z"
    entries = b"".join(keyword + bytes([len(value)]) + value
                       for keyword, value in [(b"SN", b"MT0000000000"), (b"VA", vendors)]) + b"RV\x01"
    data = struct.pack("<BH", 0x82, len(name)) + name + struct.pack("<BH", 0x90, len(entries) + 1) + entries
    return data + bytes([-sum(data) & 0xff, 0x78])


def write_bridge_ports(directory: Path, functions: list[str]) -> None:
    """What /sys/class/infiniband has of them in a guest."""
    for number, function in enumerate(functions):
        port = directory / f"mlx5_{number}/ports/1"
        (port / "gids").mkdir(parents=True)
        (port / "gids/0").write_text(f"fe80:0000:0000:0000:0002:c903:00b2:000{function[-1]}\n")
        (port / "cap_mask").write_text("0xa751e848\n" if function.endswith(".1") else "0xa751ec48\n")
        (directory / f"mlx5_{number}/device").mkdir()
        (directory / f"mlx5_{number}/device/vpd").write_bytes(vpd(BRIDGE[function]))


def write_pci_tree(bus: Path, groups: Path, host: str) -> None:
    """All devices are bound to vfio-pci, each in an IOMMU group of its own."""
    driver = bus / "drivers/vfio-pci"
    driver.mkdir(parents=True)
    (bus / "devices").mkdir()
    (bus / "drivers_probe").touch()
    for name in ("bind", "unbind"):
        (driver / name).touch()
    for group, (address, (vendor, device, kind)) in enumerate(pci_devices(host).items()):
        node = bus / "tree" / "/".join(bridges_above(address)) / address
        node.mkdir(parents=True)
        (bus / "devices" / address).symlink_to(f"../{node.relative_to(bus)}")
        for name, value in {"vendor": f"0x{vendor}", "device": f"0x{device}", "class": f"0x{kind}00",
                            "numa_node": numa_node(address), "driver_override": "vfio-pci"}.items():
            (node / name).write_text(f"{value}\n")
        (node / "reset").touch(0o200)
        if kind == "0207":
            (node / "vpd").touch(0o600)
            (node / "vpd").write_bytes(vpd(BRIDGE.get(address, False)))
        (node / "config").write_bytes(
            struct.pack("<HH6xH", int(vendor, 16), int(device, 16), int(kind, 16)).ljust(256, b"\0"))
        (node / "driver").symlink_to("/sys/bus/pci/drivers/vfio-pci")
        (node / "iommu_group").symlink_to(f"/sys/kernel/iommu_groups/{group}")
        (groups / f"{group}/devices").mkdir(parents=True)
        (groups / f"{group}/devices/{address}").symlink_to(f"/sys/bus/pci/devices/{address}")
        Path(f"/dev/vfio/{group}").touch()
    Path("/dev/vfio/vfio").touch()


def write_numa_nodes(bus: Path) -> None:
    """As much of /sys/bus/node as OpenNebula's probes read."""
    for number in NUMA_NODES:
        node = bus / f"devices/node{number}"
        for core, cpus in enumerate(cores_of(number)):
            for cpu in cpus:
                (node / f"cpu{cpu}/topology").mkdir(parents=True)
                (node / f"cpu{cpu}/topology/core_id").write_text(f"{core}\n")
                (node / f"cpu{cpu}/topology/thread_siblings_list").write_text(f"{cpus[0]},{cpus[1]}\n")
        (node / "distance").write_text(" ".join("10" if other == number else "21" for other in NUMA_NODES) + "\n")
        (node / "meminfo").write_text("".join(f"Node {number} Mem{name}: {size} kB\n" for name, size in
                                              {"Total": NODE_MEMORY_KB, "Free": NODE_MEMORY_KB, "Used": 0}.items()))


def record(kind: int, handle: int, body: bytes, text: str) -> bytes:
    return struct.pack("<BBH", kind, 4 + len(body), handle) + body + text.encode() + b"\0\0"


def write_smbios(tables: Path) -> None:
    """A slot that names each GPU's SXM module, and an onboard device that gives its address."""
    table = b""
    for gpu, (module, bus) in enumerate(sorted(GPU_BUSES.items(), key=lambda item: item[1])):
        slot = struct.pack("<BBBBBHBBHBB", 1, 1, 1, 4, 4, gpu, 4, 1, 0xffff, 0xff, 0xff)
        device = struct.pack("<BBBHBB", 1, 0x83, gpu + 1, 0, int(bus, 16), 0)
        table += record(9, 0x40 + gpu, slot, f"GPU {gpu}, SXM {module}")
        table += record(41, 0x60 + gpu, device, f"GPU{gpu}")
    table += record(127, 0xff, b"", "")
    entry = bytearray(struct.pack("<5sBBBBBBxIQ", b"_SM3_", 0, 24, 3, 3, 0, 1, len(table), 0))
    entry[5] = -sum(entry) & 0xff
    tables.mkdir(parents=True)
    (tables / "smbios_entry_point").write_bytes(entry)
    (tables / "DMI").write_bytes(table)
