"""An NVLink domain's GPUs and partitions, with NMX-C's rules.

It is a file, so that any process in the lab can read it, or change it as an administrator would.
"""
import fcntl
import pickle
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Iterator, NamedTuple, Optional, Sequence, Union

TRAYS, MODULES = 18, [1, 2, 3, 4]
DEFAULT_ID, DEFAULT_NAME = 32766, "Default Partition"
MULTICAST_GROUPS = 1024
# A real rack's limit is not known.
MAX_PARTITIONS = 128
MAX_NAME = 255
BY_LOCATION, BY_UID = 1, 2
HEALTHY, LINKS_DOWN, NO_NVLINK = 1, 2, 3


class Code(IntEnum):
    SUCCESS = 1
    BADPARAM = 2
    GENERIC_ERROR = 3
    TIMEOUT = 6
    VERSION_MISMATCH = 7
    CONNECTION_NOT_VALID = 10
    RESOURCE_BAD = 12
    RESOURCE_IN_USE = 13
    RESOURCE_NOT_IN_USE = 14
    RESOURCE_EXHAUSTED = 15
    PARTITION_ID_IN_USE = 18
    PARTITION_ID_NOT_IN_USE = 19
    PARTITION_NAME_IN_USE = 20
    PARTITION_NAME_NOT_IN_USE = 21
    PARTITION_ID_NAME_MISMATCH = 22
    NOT_READY = 23
    # No published definition has this number, and a client must cope with such codes.
    RESOURCE_USED_IN_THIS_PARTITION = 24


class Refusal(Exception):
    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(f"{code.name}: {reason}")
        self.code = code


class Place(NamedTuple):
    chassis: int
    slot: int
    host: int
    module: int


Member = Union[int, Place]


@dataclass
class Gpu:
    uid: int
    tray: int
    module: int
    health: int = HEALTHY

    @property
    def place(self) -> Place:
        """The nine switch trays lie between the eighth compute tray and the ninth."""
        return Place(1, self.tray + (1 if self.tray < 8 else 10), 1, self.module)


@dataclass
class Partition:
    id: int
    name: str
    multicast_limit: int
    resiliency: int = 0
    # One that was created empty gets its type from its first members.
    type: int = 0
    members: list[Member] = field(default_factory=list)


def type_of(member: Member) -> int:
    return BY_LOCATION if isinstance(member, Place) else BY_UID


class Domain:
    def __init__(self, number: int) -> None:
        """As it comes from the factory.  The default partition of each second rack is of the other type."""
        self.uuid = str(uuid.uuid5(uuid.NAMESPACE_DNS, f"rack{number}.example"))
        self.chassis_serial = f"18201240000{number:02}"
        self.default_type = BY_UID if number % 2 else BY_LOCATION
        # With the top bit set, a UID survives neither a signed number nor a double.
        self.last_uid = 0xf1a2b3c400000000 + (number << 16)
        self.gpus = [Gpu(self.new_uid(), tray, module) for tray in range(TRAYS) for module in MODULES]
        self.partitions: dict[int, Partition] = {}
        # The method of each write that a client has sent, refused ones included.
        self.writes: list[str] = []
        self.factory_reset()

    def new_uid(self) -> int:
        self.last_uid += 1
        return self.last_uid

    def tray(self, index: int) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.tray == index]

    def gpu(self, member: Member) -> Optional[Gpu]:
        return next((gpu for gpu in self.gpus if member in (gpu.uid, gpu.place)), None)

    def partition_of(self, gpu: Gpu) -> Optional[Partition]:
        return next((partition for partition in self.partitions.values()
                     if gpu.uid in partition.members or gpu.place in partition.members), None)

    def reaches(self, first: Gpu, second: Gpu) -> bool:
        partition = self.partition_of(first)
        return (partition is not None and partition is self.partition_of(second)
                and NO_NVLINK not in (first.health, second.health))

    def free_multicast(self) -> int:
        return MULTICAST_GROUPS - sum(partition.multicast_limit for partition in self.partitions.values())

    def find(self, number: int, name: str = "") -> Partition:
        named = next((partition for partition in self.partitions.values() if name and partition.name == name), None)
        if not number and not name:
            raise Refusal(Code.BADPARAM, "no partition is named")
        if number and number not in self.partitions:
            raise Refusal(Code.PARTITION_ID_NOT_IN_USE, f"there is no partition {number}")
        if name and not named:
            raise Refusal(Code.PARTITION_NAME_NOT_IN_USE, f"there is no partition '{name}'")
        if named and number and named.id != number:
            raise Refusal(Code.PARTITION_ID_NAME_MISMATCH, f"'{name}' is not partition {number}")
        return named or self.partitions[number]

    def check_members(self, partition: Partition, members: Sequence[Member]) -> None:
        if not members or len(set(members)) < len(members):
            raise Refusal(Code.BADPARAM, "no GPU is named, or one is named twice")
        if {type_of(member) for member in members} != {partition.type or type_of(members[0])}:
            raise Refusal(Code.BADPARAM, "UIDs and locations do not mix in a partition")

    def add(self, partition: Partition, members: Sequence[Member]) -> None:
        self.check_members(partition, members)
        for member in members:
            if not (gpu := self.gpu(member)):
                raise Refusal(Code.RESOURCE_BAD, f"there is no GPU {member}")
            if (holder := self.partition_of(gpu)) is partition:
                raise Refusal(Code.RESOURCE_USED_IN_THIS_PARTITION, f"it has GPU {gpu.uid:#x} already")
            if holder:
                raise Refusal(Code.RESOURCE_IN_USE, f"partition {holder.id} has GPU {gpu.uid:#x}")
        partition.type = type_of(members[0])
        partition.members += members

    def remove(self, partition: Partition, members: Sequence[Member]) -> None:
        self.check_members(partition, members)
        if strangers := set(members) - set(partition.members):
            raise Refusal(Code.RESOURCE_NOT_IN_USE, f"partition {partition.id} does not have GPU {strangers.pop()}")
        partition.members = [member for member in partition.members if member not in members]

    def create(self, number: Optional[int], name: str, members: Sequence[Member] = (), multicast_limit: int = 0,
               resiliency: int = 0) -> Partition:
        if number is None:
            number = next(free for free in range(1, DEFAULT_ID) if free not in self.partitions)
        if not 1 <= number < DEFAULT_ID:
            raise Refusal(Code.BADPARAM, f"{number} is not from 1 to {DEFAULT_ID - 1}")
        if len(name) > MAX_NAME or not name.isascii() or name == DEFAULT_NAME:
            raise Refusal(Code.BADPARAM, f"a partition cannot be called '{name}'")
        if multicast_limit % 4:
            raise Refusal(Code.BADPARAM, f"{multicast_limit} multicast groups are no multiple of 4")
        if not 0 <= resiliency <= 3:
            raise Refusal(Code.BADPARAM, f"there is no resiliency mode {resiliency}")
        if number in self.partitions:
            raise Refusal(Code.PARTITION_ID_IN_USE, f"there is a partition {number}")
        if name and any(partition.name == name for partition in self.partitions.values()):
            raise Refusal(Code.PARTITION_NAME_IN_USE, f"there is a partition '{name}'")
        if multicast_limit > self.free_multicast() or len(self.partitions) >= MAX_PARTITIONS:
            raise Refusal(Code.RESOURCE_EXHAUSTED, "no multicast groups or partitions are left")
        partition = Partition(number, name, multicast_limit, resiliency)
        if members:
            self.add(partition, members)
        self.partitions[number] = partition
        return partition

    def delete(self, partition: Partition) -> None:
        del self.partitions[partition.id]

    def move(self, gpu: Gpu, partition: Optional[Partition]) -> None:
        """By the two calls that this takes."""
        if holder := self.partition_of(gpu):
            self.remove(holder, [gpu.place if holder.type == BY_LOCATION else gpu.uid])
        if partition:
            self.add(partition, [gpu.place if partition.type == BY_LOCATION else gpu.uid])

    def factory_reset(self) -> None:
        members: list[Member] = [gpu.uid if self.default_type == BY_UID else gpu.place for gpu in self.gpus]
        self.partitions = {DEFAULT_ID: Partition(DEFAULT_ID, DEFAULT_NAME, MULTICAST_GROUPS, 2, self.default_type,
                                                 members)}

    def spend_multicast(self) -> Partition:
        """Someone's empty partition takes all the groups that are left."""
        return self.create(None, "multicast-hog", (), self.free_multicast())

    def replace_tray(self, index: int) -> None:
        """A partition by UID goes on listing the old GPUs, and one by location gets the new ones."""
        for gpu in self.tray(index):
            gpu.uid, gpu.health = self.new_uid(), HEALTHY


def save(directory: Path, domain: Domain) -> None:
    (directory / "domain.new").write_bytes(pickle.dumps(domain))
    (directory / "domain.new").rename(directory / "domain")


def read(directory: Path) -> Domain:
    domain: Domain = pickle.loads((directory / "domain").read_bytes())
    return domain


@contextmanager
def edit(directory: Path) -> Iterator[Domain]:
    """An exception leaves the domain as it was."""
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        domain = read(directory)
        yield domain
        save(directory, domain)
