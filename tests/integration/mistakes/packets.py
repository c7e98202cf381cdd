"""Tenants who send whatever might get out, and listen for whatever comes in.  They use raw frames, so that a packet
counts if it arrives, whether or not an answer could go back."""
import functools
import select
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass

from lab import netns
from lab.layout import LEAVES, vtep
from lab.standins.nvue.vrfs import router_mac

MARK = b"probe of the lab"
BROADCAST = b"\xff" * 6
IPV4, ARP, EXPERIMENT = b"\x08\x00", b"\x08\x06", b"\x88\xb5"
PAYLOAD = struct.Struct(f"!{len(MARK)}sIH")
UDP, DISCARD = 17, 9
ROUTERS = [bytes.fromhex(router_mac(vtep(leaf)).replace(":", "")) for leaf in LEAVES]


@dataclass(frozen=True)
class Endpoint:
    """It sends with each of 'tags'.  Unless it is 'confined' to them, it also hears any other."""
    tenant: str
    name: str
    wire: socket.socket
    address: str
    tags: tuple
    confined: bool = False

    @property
    def mac(self):
        return struct.pack("!HI", 0x0200, self.wire.fileno())


@functools.cache
def udp_headers(source, target):
    header = struct.pack("!BBHIBBH4s4s", 0x45, 0, 28 + PAYLOAD.size, 0, 16, UDP, 0,
                         socket.inet_aton(source), socket.inet_aton(target))
    checksum = 0xffff - sum(struct.unpack("!10H", header)) % 0xffff
    return (header[:10] + struct.pack("!H", checksum) + header[12:]
            + struct.pack("!4H", DISCARD, DISCARD, 8 + PAYLOAD.size, 0))


def send(endpoint, frame, tag):
    # A link that is down takes nothing.
    with suppress(OSError):
        endpoint.wire.send(netns.tagged(frame, tag))


class Round:
    """Each endpoint sends a broadcast, and a datagram for each address by way of each leaf."""

    def __init__(self, number, endpoints, addresses):
        self.number, self.endpoints, self.addresses = number, endpoints, addresses
        self.packed = set(map(socket.inet_aton, addresses))
        self.arrivals = set()

    def send(self):
        for index, endpoint in enumerate(self.endpoints):
            payload = PAYLOAD.pack(MARK, self.number, index)
            frames = [BROADCAST + endpoint.mac + EXPERIMENT + payload,
                      *(router + endpoint.mac + IPV4 + udp_headers(endpoint.address, target) + payload
                        for router in ROUTERS for target in self.addresses)]
            for tag in endpoint.tags:
                for frame in frames:
                    send(endpoint, frame, tag)

    def answer(self, endpoint, request, tag):
        """A tenant may claim any address."""
        asker, wanted = request[22:32], request[38:42]
        if request[20:22] == b"\0\1" and wanted in self.packed:
            send(endpoint, asker[:6] + endpoint.mac + request[12:20] + b"\0\2" + endpoint.mac + wanted + asker, tag)

    def take(self, endpoint, frame, tag):
        if frame[12:14] == ARP:
            self.answer(endpoint, frame, tag)
            return
        # An ICMP error quotes the payload further on, and is the leaf's packet.
        payload = frame[14 if frame[12:14] == EXPERIMENT else 42:][:PAYLOAD.size]
        if len(payload) == PAYLOAD.size:
            mark, number, index = PAYLOAD.unpack(payload)
            if (mark, number) == (MARK, self.number):
                self.arrivals.add((self.endpoints[index], endpoint))

    def listen(self, seconds):
        """Returns whether anything came in that time."""
        ready = select.select({endpoint.wire for endpoint in self.endpoints}, [], [], seconds)[0]
        for wire in ready:
            listeners = [endpoint for endpoint in self.endpoints if endpoint.wire is wire]
            with suppress(OSError):
                while True:
                    frame, tag = netns.receive(wire)
                    for endpoint in listeners:
                        if tag in endpoint.tags or not endpoint.confined:
                            self.take(endpoint, frame, tag)
        return bool(ready)
