"""python3 -m lab.relay PORT: joins each connection to the socket on standard input with that port of loopback."""
import socket
import sys
import threading
from contextlib import suppress


def copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def join(client: socket.socket, port: int) -> None:
    with client, suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=copy, args=(client, server), daemon=True).start()
        copy(server, client)


def main() -> None:
    listener = socket.socket(fileno=0)
    while True:
        threading.Thread(target=join, args=(listener.accept()[0], int(sys.argv[1])), daemon=True).start()


if __name__ == "__main__":
    main()
