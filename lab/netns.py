"""Packet sockets in other network namespaces, and the VLAN tags of their frames."""
import ctypes
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, TypeVar

CLONE_NEWNET = 0x40000000
SOL_PACKET, PACKET_AUXDATA, PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING = 263, 8, 15, 23
SO_RCVBUFFORCE = 33
ETH_P_ALL = 3
TP_STATUS_VLAN_VALID = 1 << 4
AUXDATA = struct.Struct("IIIHHHH")
T = TypeVar("T")


def within(namespace: Path, action: Callable[[], T]) -> T:
    """Only a short-lived thread goes there.  A socket stays in the namespace where it was made."""
    def go_there() -> T:
        with namespace.open() as file:
            if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), CLONE_NEWNET):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return action()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(go_there).result()


def open_wire(namespace: Path, device: str, with_offloads: bool = False) -> socket.socket:
    """It gets all that comes in.  With 'with_offloads', each frame has a virtio header before it."""
    wire = within(namespace, lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
    for option in (PACKET_AUXDATA, PACKET_IGNORE_OUTGOING, *[PACKET_VNET_HDR] * with_offloads):
        wire.setsockopt(SOL_PACKET, option, 1)
    wire.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 23)
    wire.setblocking(False)
    wire.bind((device, ETH_P_ALL))
    return wire


def receive(wire: socket.socket) -> tuple[bytes, int]:
    """A frame without its outer tag, which the kernel has taken off, and that tag or 0."""
    frame, extras, _, _ = wire.recvmsg(1 << 17, socket.CMSG_SPACE(AUXDATA.size))
    status, *_, tag, _ = AUXDATA.unpack(extras[0][2])
    return frame, tag & 0xfff if status & TP_STATUS_VLAN_VALID else 0


def tagged(frame: bytes, tag: int) -> bytes:
    return frame[:12] + struct.pack("!HH", 0x8100, tag) + frame[12:] if tag else frame
