"""The lab's machines and cables.  A pod of two hosts with an H100 board, a B200 host, and two NVL72 racks."""
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from lab.pod import Pod, Wire

ROOT = Path("/run/lab")
FAULTS = ROOT / "faults"
POD = Pod(ROOT / "pod")
SERVICE_VM_ROOT = ROOT / "service-vm/root"
# The stand-ins for 'ip' and 'bridge' that onefabric's account has on a leaf.
LEAF_TOOLS = ROOT / "leaf-tools"
# On a host that has this file, the domains that start are run by QEMU.
EMULATES = "/etc/lab-emulates"

ADDRESSES = {"frontend": "192.0.2.10", "gpu01": "192.0.2.11", "gpu02": "192.0.2.12",
             "sm01": "192.0.2.31", "sm02": "192.0.2.32", "node01": "192.0.2.41"}
ADDRESSES |= {name: switch.address for name, switch in POD.switches.items()}
HOSTS = ["gpu01", "gpu02"]
LEAVES, SPINES = POD.named("leaf"), POD.named("spine")
ENDPOINT = f"http://{ADDRESSES['frontend']}:2633/RPC2"

# For passthrough libvirt would ask to lock a gigabyte, which the lab's devices have no use for.
NO_LOCKED_MEMORY = "<memtune><hard_limit unit='KiB'>64</hard_limit></memtune>"

SWITCH_BUSES = ["07", "08", "09", "0a"]
GPU_BUSES = {1: "c3", 2: "df", 3: "d1", 4: "9d", 5: "43", 6: "61", 7: "52", 8: "1b"}
NIC_BUSES = ["18", "40", "4f", "5e", "9a", "c0", "ce", "dc"]
SUPERNIC = ("15b3", "a2dc", "0200")
# A SuperNIC has a function for each.
PLANES = sorted({int(pci_address[-1]) for _, pci_address in POD.wires})
HCA_BUSES = ["29", "3a", "4b", "5c", "6d", "7e", "8f", "a0"]
NUMA_NODES = [0, 1]
CORES_PER_NODE = 8
NODE_MEMORY_KB = 8 << 20

MANAGERS = ["sm01", "sm02"]
PARTITIONS_FILE = "/etc/opensm/partitions.conf"
UFM_DIRECTORY = ROOT / "ufm"
UFM_PASSWORD = "ufm-secret-of-the-lab"
# Bare-metal servers are only ports.  Three have an access port, and one host has a trunk.
SERVERS = [f"metal{number:02}" for number in range(1, 23)]
NORTH_PORTS = {"metal01": ("leaf01", "swp44"), "metal02": ("leaf02", "swp44"), "metal03": ("leaf01", "swp45"),
               "gpu01": ("leaf02", "swp46")}

NVLINK_DIRECTORY = ROOT / "nvlink"
RACKS = ["rack1", "rack2"]
TRAYS = {rack: [f"{rack}-tray{number:02}" for number in range(1, 19)] for rack in RACKS}
ALL_TRAYS = [tray for rack in RACKS for tray in TRAYS[rack]]
# Two of each rack's switch trays.  Either may run NMX-C.
SWITCH_TRAYS = {"rack1": ["192.0.2.51", "192.0.2.52"], "rack2": ["192.0.2.53", "192.0.2.54"]}
# The module of each GPU of a tray.  Their addresses differ only in the PCI domain.
TRAY_GPUS = {"0008:01:00.0": 2, "0009:01:00.0": 1, "0018:01:00.0": 4, "0019:01:00.0": 3}
ADDRESSES |= {rack: addresses[0] for rack, addresses in SWITCH_TRAYS.items()}
ADDRESSES |= {tray: f"192.0.2.{201 + number}" for number, tray in enumerate(ALL_TRAYS)}

B200_HOST = "hgx01"
ADDRESSES[B200_HOST] = "192.0.2.13"
# The functions of its bridge, each with whether its VPD is marked.  Only the second may run a subnet manager.
BRIDGE = {"0000:05:00.0": True, "0000:05:00.1": True, "0000:05:00.2": False, "0000:05:00.3": False}


def address(bus: str, function: int = 0) -> str:
    return f"0000:{bus}:00.{function}"


def numa_node(pci_address: str) -> int:
    """Each socket has half of the buses, and so four GPUs and their SuperNICs.  On a tray it has two GPUs."""
    if pci_address in TRAY_GPUS:
        return int(pci_address[:4], 16) // 0x10
    return int(pci_address[5:7], 16) // 0x80


def cores_of(node: int) -> list[tuple[int, int]]:
    """The two CPUs of each.  Linux numbers the first threads of all cores before the second ones."""
    return [(cpu, cpu + len(NUMA_NODES) * CORES_PER_NODE)
            for cpu in range(node * CORES_PER_NODE, (node + 1) * CORES_PER_NODE)]


def pci_devices(host: str = HOSTS[0]) -> dict[str, tuple[str, str, str]]:
    """Vendor, device and class by address."""
    if host in ALL_TRAYS:
        return dict.fromkeys(TRAY_GPUS, ("10de", "2941", "0302"))
    if host == B200_HOST:
        return (dict.fromkeys([*BRIDGE, *map(address, HCA_BUSES[:2])], ("15b3", "1021", "0207"))
                | dict.fromkeys(map(address, sorted(GPU_BUSES.values())), ("10de", "2901", "0302")))
    kinds = [(SWITCH_BUSES, ("10de", "22a3", "0680")),
             (sorted(GPU_BUSES.values()), ("10de", "2330", "0302")),
             (NIC_BUSES, SUPERNIC),
             (HCA_BUSES[:2], ("15b3", "1021", "0207"))]
    return {address(bus, function): ids for buses, ids in kinds for bus in buses
            for function in (PLANES if ids == SUPERNIC else [0])}


def vtep(leaf: str) -> str:
    return POD.switches[leaf].loopback


@dataclass(frozen=True)
class Rail:
    """The function that the Nth SuperNIC of a host has in a plane."""
    host: str
    number: int
    plane: int = 0

    @property
    def address(self) -> str:
        return address(NIC_BUSES[self.number], self.plane)

    @property
    def device(self) -> str:
        return f"rail{self.number}" + (f"p{self.plane}" if self.plane else "")

    @property
    def wire(self) -> Wire:
        return POD.wires[self.host, self.address]

    @property
    def leaf(self) -> str:
        return self.wire.leaf

    @property
    def port(self) -> str:
        return self.wire.port

    @property
    def nic_ip(self) -> str:
        return self.wire.nic_ip

    @property
    def prefix_length(self) -> int:
        return 64 if ":" in self.nic_ip else 31

    @property
    def gateway(self) -> str:
        return str(ip_address(self.nic_ip) + 1)

    @property
    def wiring(self) -> str:
        return (f'SPX_NIC=[SHORT_ADDRESS="{self.address}",SPX_NIC_IP="{self.nic_ip}",'
                f'SPX_LEAF_IP="{ADDRESSES[self.leaf]}",SPX_LEAF_PORT="{self.port}"]\n')


RAILS = [Rail(host, number, plane) for host in HOSTS for number in range(len(NIC_BUSES)) for plane in PLANES]


@dataclass(frozen=True)
class Hca:
    """The Nth InfiniBand port of a host or a server."""
    host: str
    number: int

    @property
    def address(self) -> str:
        return address(HCA_BUSES[self.number])

    @property
    def guid(self) -> int:
        return 0x0002c90300c00001 + 256 * (HOSTS + SERVERS).index(self.host) + 16 * self.number

    @property
    def label(self) -> str:
        return f"{self.host} mlx5_{self.number}"


HCAS = [Hca(host, number) for host in HOSTS + SERVERS for number in range(2 if host in HOSTS else len(HCA_BUSES))]


def rails_of(host: str) -> list[Rail]:
    return [rail for rail in RAILS if rail.host == host]


def wiring(host: str) -> str:
    return "".join(rail.wiring for rail in rails_of(host))
