"""The switch trays' port.  It passes bytes on to gRPC, which by itself cannot close a connection."""
import select
import socket
import threading
from contextlib import suppress
from typing import Callable

PORT = 9370


class Connection:
    def __init__(self, client: socket.socket, address: str) -> None:
        self.client = client
        self.address = address
        # What a good Hello has said.
        self.gateway_id = ""
        self.is_open = True

    def close(self) -> None:
        self.is_open = False
        with suppress(OSError):
            self.client.shutdown(socket.SHUT_RDWR)


class Gateway:
    def __init__(self, grpc_port: Callable[[], int], leader: Callable[[], str]) -> None:
        self.grpc_port = grpc_port
        self.leader = leader
        # By what gRPC calls the peer.
        self.connections: dict[str, Connection] = {}

    def carry(self, client: socket.socket) -> None:
        connection = Connection(client, client.getsockname()[0])
        with client, socket.create_connection(("127.0.0.1", self.grpc_port())) as server, suppress(OSError):
            peer = "ipv4:{}:{}".format(*server.getsockname())
            self.connections[peer] = connection
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while connection.address == self.leader():
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    break
                (server if source is client else client).sendall(data)
        connection.is_open = False

    def serve(self, listeners: list[socket.socket]) -> None:
        while True:
            for listener in select.select(listeners, [], [])[0]:
                threading.Thread(target=self.carry, args=[listener.accept()[0]], daemon=True).start()
