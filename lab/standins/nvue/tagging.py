"""802.1Q and bonding, which the lab's kernel lacks.  A thread carries frames between the ports and tap devices."""
import fcntl
import os
import select
import socket
import struct
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Optional

from lab import netns
from lab.standins.nvue import vrfs

TUNSETIFF = 0x400454ca
# IFF_TAP, IFF_NO_PI and IFF_VNET_HDR.
TAP_FLAGS = 0x0002 | 0x1000 | 0x4000
# virtio_net_hdr, which says where a checksum is still to be filled in.
OFFLOADS = struct.Struct("BBHHHH")


@dataclass(frozen=True)
class Tap:
    """What it takes from its ports, and the tag that it sends with.  The tag 0 means none."""
    ports: tuple[str, ...]
    takes: frozenset[int]
    sends: int


def open_tap(name: str) -> int:
    descriptor = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(descriptor, TUNSETIFF, struct.pack("16sH22x", name.encode(), TAP_FLAGS))
    return descriptor


def with_tag(packet: bytes, tag: int) -> bytes:
    if not tag:
        return packet
    flags, kind, length, size, start, offset = OFFLOADS.unpack_from(packet)
    return (OFFLOADS.pack(flags, kind, length and length + 4, size, start and start + 4, offset)
            + netns.tagged(packet[OFFLOADS.size:], tag))


class Tagger:
    def __init__(self) -> None:
        self.taps: dict[str, Tap] = {}
        self.descriptors: dict[str, int] = {}
        self.wires: dict[str, socket.socket] = {}
        self.places: dict[str, str] = {}
        self.names: dict[int, str] = {}
        self.ways_in: dict[tuple[str, int], str] = {}
        self.poller = select.epoll()
        self.guard = threading.Lock()
        threading.Thread(target=self.carry, daemon=True).start()

    def watch(self, descriptor: int, name: str) -> None:
        self.names[descriptor] = name
        self.poller.register(descriptor, select.EPOLLIN)

    def forget(self, descriptor: int) -> None:
        del self.names[descriptor]
        self.poller.unregister(descriptor)

    def follow_taps(self, taps: dict[str, Tap]) -> None:
        """A new tap is in the default VRF, and down."""
        with self.guard:
            for name in self.taps.keys() - taps.keys():
                self.forget(self.descriptors[name])
                os.close(self.descriptors.pop(name))
            for name in taps.keys() - self.taps.keys():
                self.descriptors[name] = open_tap(name)
                self.watch(self.descriptors[name], name)
            self.taps = taps
            self.ways_in = {(port, tag): name for name, tap in taps.items() for port in tap.ports for tag in tap.takes}

    def follow_ports(self, vrf_of: dict[str, str]) -> None:
        """A port that has moved needs a new socket."""
        places = {port: vrf_of[port] for tap in self.taps.values() for port in tap.ports}
        with self.guard:
            for port, _ in self.places.items() - places.items():
                self.forget(self.wires[port].fileno())
                self.wires.pop(port).close()
            for port, vrf in places.items() - self.places.items():
                self.wires[port] = netns.open_wire(vrfs.path(vrf), port, with_offloads=True)
                self.watch(self.wires[port].fileno(), port)
            self.places = places

    def take_in(self, port: str) -> None:
        packet, tag = netns.receive(self.wires[port])
        if name := self.ways_in.get((port, tag)):
            os.write(self.descriptors[name], packet)

    def send_out(self, name: str) -> None:
        packet, tap = os.read(self.descriptors[name], 1 << 17), self.taps[name]
        # A bond picks a member by the frame's headers.
        flow = zlib.crc32(packet[OFFLOADS.size:OFFLOADS.size + 38])
        if tap.ports and (wire := self.wires.get(tap.ports[flow % len(tap.ports)])):
            wire.send(with_tag(packet, tap.sends))

    def carry_one(self, name: Optional[str]) -> None:
        # A device that is down drops the frame.
        with suppress(OSError):
            if name in self.wires:
                self.take_in(name)
            elif name in self.taps:
                self.send_out(name)

    def carry(self) -> None:
        while True:
            ready = self.poller.poll()
            with self.guard:
                for descriptor, _ in ready:
                    self.carry_one(self.names.get(descriptor))
