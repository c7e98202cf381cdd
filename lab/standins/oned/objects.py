"""oned's objects, and the XML that describes them."""
import hashlib
import time
from dataclasses import dataclass, field
from typing import Iterable, Iterator, Optional, TypeVar

from lab import faults
from lab.layout import NODE_MEMORY_KB, NUMA_NODES, cores_of
from lab.standins.oned.states import LcmState, State
from lab.standins.oned.template import Template, Vector, attribute_xml, element, fields

T = TypeVar("T")
AUTHENTICATION, AUTHORIZATION, NO_SUCH_OBJECT, WRONG_STATE, INTERNAL = 256, 512, 1024, 2048, 8192
HOST_MONITORED, HOST_ERROR, HOST_DISABLED, HOST_OFFLINE = 2, 3, 4, 8


class Refusal(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def fetch(pool: dict[int, T], number: int, noun: str) -> T:
    if number not in pool:
        raise Refusal(NO_SUCH_OBJECT, f"Error getting {noun} [{number}].")
    return pool[number]


def pool_xml(tag: str, objects: Iterable[str]) -> str:
    """Newest first."""
    empty = faults.get("frontend", "empty-pools") in ("on", tag)
    return element(f"{tag}_POOL", "" if empty else "".join(reversed([*objects])))


def mac_text(number: int) -> str:
    return number.to_bytes(6, "big").hex(":")


def mac_number(text: str) -> int:
    return int(text.replace(":", ""), 16)


@dataclass
class Group:
    id: int
    name: str
    template: Template = field(default_factory=Template)

    def xml(self) -> str:
        return element("GROUP", fields(ID=self.id, NAME=self.name) + self.template.xml())


@dataclass
class User:
    id: int
    name: str
    password: str
    group: Group
    # When each ends and the only group that it is for, or -1.
    tokens: dict[str, tuple[int, int]] = field(default_factory=dict)
    other_groups: list[int] = field(default_factory=list)
    enabled: bool = True
    template: Template = field(default_factory=Template)

    def accepts(self, secret: str) -> bool:
        ends = self.tokens.get(secret, (0, -1))[0]
        return self.enabled and (secret == self.password or ends == -1 or ends > time.time())

    def xml(self) -> str:
        groups = "".join(fields(ID=number) for number in (self.group.id, *self.other_groups))
        tokens = "".join(element("LOGIN_TOKEN", fields(TOKEN=token, EXPIRATION_TIME=ends, EGID=group))
                         for token, (ends, group) in self.tokens.items())
        return element("USER", fields(ID=self.id, GID=self.group.id) + element("GROUPS", groups) + fields(
            GNAME=self.group.name, NAME=self.name, PASSWORD=hashlib.sha256(self.password.encode()).hexdigest(),
            AUTH_DRIVER="core", ENABLED=int(self.enabled)) + tokens + self.template.xml())


@dataclass
class Owned:
    id: int
    name: str
    user: User
    group: Group
    template: Template

    def head(self) -> str:
        return fields(ID=self.id, UID=self.user.id, GID=self.group.id, UNAME=self.user.name,
                      GNAME=self.group.name, NAME=self.name)


@dataclass
class Document(Owned):
    type: int = 0

    def xml(self) -> str:
        return element("DOCUMENT", self.head() + fields(TYPE=self.type) + self.template.xml())


@dataclass
class Vnet(Owned):
    parent: str = ""
    # The VM, and the reservation, that has each MAC address.
    leases: dict[str, int] = field(default_factory=dict)
    reserved: dict[str, int] = field(default_factory=dict)
    ranges: list[Vector] = field(default_factory=list)
    mode: int = 0o600
    lock: int = 0

    def is_free(self, mac: str) -> bool:
        return mac not in self.leases and mac not in self.reserved

    def free_addresses(self) -> Iterator[tuple[Vector, str]]:
        return ((source, mac) for source in self.ranges for index in range(int(source["SIZE"]))
                if self.is_free(mac := mac_text(mac_number(source["MAC"]) + index)))

    def has_free_run(self, source: Vector, first: str, size: int) -> bool:
        return (mac_number(first) + size <= mac_number(source["MAC"]) + int(source["SIZE"])
                and all(self.is_free(mac_text(mac_number(first) + index)) for index in range(size)))

    def range_xml(self, source: Vector, with_leases: bool) -> str:
        """As it is stored, a range lists each index with its holder's kind and id in one number."""
        first = mac_number(source["MAC"])
        held = [(index, mac, kind, bit, holder)
                for kind, bit, holders in (("VM", 36, self.leases), ("VNET", 38, self.reserved))
                for mac, holder in holders.items() if 0 <= (index := mac_number(mac) - first) < int(source["SIZE"])]
        if not with_leases:
            return attribute_xml("AR", source | {"ALLOCATED": "".join(
                f" {index} {1 << bit | holder}" for index, _, _, bit, holder in sorted(held))})
        return element("AR", "".join(attribute_xml(*member) for member in sorted(source.items())) + element(
            "LEASES", "".join(attribute_xml("LEASE", {"MAC": mac, kind: str(holder)})
                              for _, mac, kind, _, holder in sorted(held))))

    def xml(self, with_leases: bool = True) -> str:
        names = [f"{who}_{what}" for who in ("OWNER", "GROUP", "OTHER") for what in "UMA"]
        return element("VNET", self.head() + (element("LOCK", fields(LOCKED=self.lock)) if self.lock else "")
                       + element("PERMISSIONS", fields(**dict(zip(names, f"{self.mode:09b}"))))
                       + fields(BRIDGE=self.template.get("BRIDGE"), STATE=1, PARENT_NETWORK_ID=self.parent,
                                **{key: self.template.get(key) for key in ("VN_MAD", "PHYDEV", "VLAN_ID")})
                       + self.template.xml()
                       + element("AR_POOL", "".join(self.range_xml(source, with_leases) for source in self.ranges)))


@dataclass
class Cluster:
    id: int = 0
    name: str = "default"
    template: Template = field(default_factory=Template)

    def xml(self) -> str:
        return element("CLUSTER", fields(ID=self.id, NAME=self.name) + self.template.xml())


@dataclass
class Host:
    id: int
    name: str
    state: int = 0
    template: Template = field(default_factory=Template)
    devices: list[Vector] = field(default_factory=list)
    vms: set[int] = field(default_factory=set)
    drivers: tuple[str, str] = ("kvm", "qemu")
    cluster: Cluster = field(default_factory=Cluster)
    # Each VM's NUMA nodes, which count for as long as it is on the host.
    pins: dict[int, list[Vector]] = field(default_factory=dict)

    def pinned_cpus(self) -> dict[int, int]:
        """With the VM of each."""
        return {int(cpu): vm_id for vm_id in list(self.vms) for node in self.pins.get(vm_id, [])
                for cpu in node["CPUS"].split(",")}

    def pinned_memory(self, number: int) -> int:
        return sum(int(node["MEMORY"]) for vm_id in list(self.vms) for node in self.pins.get(vm_id, [])
                   if node["MEMORY_NODE_ID"] == str(number))

    def node_xml(self, number: int) -> str:
        pinned = self.pinned_cpus()
        cores = "".join(attribute_xml("CORE", {
            "ID": str(core), "CPUS": f"{first}:{pinned.get(first, -1)},{second}:-1",
            "DEDICATED": "YES" if first in pinned else "NO", "FREE": "0" if first in pinned else "2"})
            for core, (first, second) in enumerate(cores_of(number)))
        memory = {"TOTAL": str(NODE_MEMORY_KB), "USAGE": str(self.pinned_memory(number)),
                  "DISTANCE": f"{number} {1 - number}"}
        return element("NODE", cores + attribute_xml("MEMORY", memory) + attribute_xml("NODE_ID", str(number)))

    def xml(self) -> str:
        devices = "".join(attribute_xml("PCI", device) for device in self.devices)
        nodes = "".join(map(self.node_xml, NUMA_NODES if self.devices else []))
        return element("HOST", fields(ID=self.id, NAME=self.name, STATE=self.state, IM_MAD=self.drivers[0],
                                      VM_MAD=self.drivers[1], CLUSTER_ID=self.cluster.id, CLUSTER=self.cluster.name)
                       + element("HOST_SHARE", fields(MAX_MEM=1 << 24, MAX_CPU=3200) + element("PCI_DEVICES", devices)
                                 + element("NUMA_NODES", nodes))
                       + element("VMS", "".join(fields(ID=vm_id) for vm_id in sorted(self.vms)))
                       + self.template.xml())


@dataclass
class Vm(Owned):
    user_template: Template = field(default_factory=Template)
    state: State = State.HOLD
    lcm_state: LcmState = LcmState.LCM_INIT
    previous: tuple[State, LcmState] = (State.INIT, LcmState.LCM_INIT)
    history: list[Host] = field(default_factory=list)
    deploy_id: str = ""
    next_boot: LcmState = LcmState.BOOT
    changed_at: float = 0
    created_at: int = field(default_factory=lambda: int(time.time()))

    @property
    def host(self) -> Host:
        return self.history[-1]

    @property
    def condition(self) -> str:
        return (self.lcm_state if self.state == State.ACTIVE else self.state).name

    def nics(self) -> list[tuple[str, Vector]]:
        """What a network hook is shown: the NICs and PCI devices that have a driver."""
        return [(kind, nic) for kind in ("NIC", "NIC_ALIAS", "PCI")
                for nic in self.template.vectors(kind) if nic.get("VN_MAD")]

    def xml(self, last_record_only: bool = False) -> str:
        records = [element("HISTORY", fields(OID=self.id, SEQ=number, HOSTNAME=host.name,
                                             HID=host.id, CID=0, DS_ID=0))
                   for number, host in enumerate(self.history)]
        return element("VM", self.head() + fields(
            STATE=int(self.state), LCM_STATE=int(self.lcm_state), PREV_STATE=int(self.previous[0]),
            PREV_LCM_STATE=int(self.previous[1]), STIME=self.created_at, DEPLOY_ID=self.deploy_id)
            + self.template.xml() + self.user_template.xml("USER_TEMPLATE")
            + element("HISTORY_RECORDS", "".join(records[-1:] if last_record_only else records)))

    def hook_xml(self, host: Optional[Host] = None) -> str:
        """The cut-down VM of the network drivers, where each item has a wrapper of its own."""
        host = host or self.host
        record = {"HOSTNAME": host.name, "HID": host.id, "DS_ID": 0, "VM_MAD": "kvm"}
        return element("VM", fields(ID=self.id, DEPLOY_ID=self.deploy_id)
                       + "".join(element("TEMPLATE", attribute_xml("CONTEXT", context))
                                 for context in self.template.vectors("CONTEXT"))
                       + self.user_template.xml("USER_TEMPLATE")
                       + "".join(element("HISTORY_RECORDS", element("HISTORY", element(*item)))
                                 for item in record.items())
                       + "".join(element("TEMPLATE", attribute_xml(*nic)) for nic in self.nics()))
