"""The switch trays' port.  It passes bytes on to gRPC, which by itself cannot close a connection."""
import select
import socket
import threading
from contextlib import suppress
from typing import Callable

PORT = 9370
POLL_SECONDS = 0.2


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

    def serve(self, addresses: list[str], is_dead: Callable[[], object]) -> None:
        """Returns once it is dead, with its ports and its connections closed."""
        listeners = [socket.create_server((address, PORT)) for address in addresses]
        while not is_dead():
            for listener in select.select(listeners, [], [], POLL_SECONDS)[0]:
                threading.Thread(target=self.carry, args=[listener.accept()[0]], daemon=True).start()
        for listener in listeners:
            listener.close()
        for connection in list(self.connections.values()):
            connection.close()
