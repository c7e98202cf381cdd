"""Commands for FRR's daemons, sent to their sockets.  vtysh does the same, but takes a tenth of a second to start."""
import socket

from lab.node import LabError

END = b"\0\0\0"


def run(daemon: str, *lines: str) -> str:
    """Gives what the last line printed."""
    reply = b""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(120)
        connection.connect(f"/run/frr/{daemon}.vty")
        for line in ("enable", *lines):
            connection.sendall(line.encode() + b"\0")
            reply = b""
            while reply[-4:-1] != END:
                if not (more := connection.recv(1 << 16)):
                    raise LabError(f"{daemon} hung up after '{line}'")
                reply += more
            if reply[-1]:
                raise LabError(f"{daemon} refused '{line}': {reply[:-4].decode()}")
    return reply[:-4].decode()


def configure(daemon: str, *lines: str) -> None:
    run(daemon, "configure", *lines, "end")
