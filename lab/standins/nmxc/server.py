"""NMX-C's gRPC service, with mTLS.  Run as: python3 -m lab.standins.nmxc.server DIRECTORY ADDRESS...

The directory is one that lab.nvlink.make_domain() has filled, and its name is the machine in these faults:

- leader: the number, from 0, of the only address that answers.  The others close each connection.
- dead: no address takes a connection.
- not-ready: the control plane is offline.  hung: no call is answered.  plain: new connections have no TLS.
- Of a write: reply-cut (it is done, and the connection closes), timeout (it is done, and the reply says TIMEOUT),
  reply-late (it is done, and never answered), refused, and ignored (the reply says SUCCESS, and nothing is done).

Spent multicast groups, a factory reset, an unhealthy GPU and a replaced tray are changes of the domain: see domain.py.
"""
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Optional

import grpc

from lab import faults
from lab.standins.nmxc import api, domain
from lab.standins.nmxc.domain import Code, Refusal
from lab.standins.nmxc.gateway import POLL_SECONDS, Connection, Gateway
from lab.standins.nmxc.messages import CLASSES, MAJOR_VERSION, METHODS, MINOR_VERSION, SERVICE

OFFLINE, UNHEALTHY = 1, 3


def check_fields(request: Any) -> None:
    """A rack would skip a field that it does not know, and so hide a wrong number."""
    size = len(request.SerializeToString())
    request.DiscardUnknownFields()
    if len(request.SerializeToString()) != size:
        raise Refusal(Code.BADPARAM, "a field has an unknown number, or the wrong type")


class Controller:
    def __init__(self, directory: Path, addresses: list[str]) -> None:
        self.directory = directory
        self.addresses = addresses
        self.server = grpc.server(ThreadPoolExecutor(64))
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, {
            method: grpc.unary_unary_rpc_method_handler(partial(self.call, method), CLASSES[request].FromString,
                                                        CLASSES[reply].SerializeToString)
            for method, (request, reply) in METHODS.items()})])
        key, certificate, authority = ((directory / name).read_bytes() for name in ("nmxc.key", "nmxc.crt", "ca.crt"))
        credentials = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
        secure: int = self.server.add_secure_port("127.0.0.1:0", credentials)
        plain: int = self.server.add_insecure_port("127.0.0.1:0")
        self.gateway = Gateway(lambda: plain if self.fault("plain") else secure, self.leader)

    def fault(self, name: str) -> Optional[str]:
        return faults.get(self.directory.name, name)

    def leader(self) -> str:
        return self.addresses[int(self.fault("leader") or 0)]

    def hello(self, connection: Connection, request: Any) -> api.Fields:
        if not request.gateway:
            raise Refusal(Code.BADPARAM, "the gateway id is empty")
        if request.major != MAJOR_VERSION:
            # The reply goes out first.
            threading.Timer(0.5, connection.close).start()
            raise Refusal(Code.VERSION_MISMATCH, f"version {request.major} is not {MAJOR_VERSION}")
        connection.gateway_id = request.gateway
        return {"components": [{"key": "nmx-c", "value": "1.3.0"}], "system": "the lab", "major": MAJOR_VERSION,
                "minor": MINOR_VERSION}

    def write(self, method: str, connection: Connection, request: Any) -> api.Fields:
        with domain.edit(self.directory) as state:
            state.writes.append(method)
        if self.fault("refused"):
            raise Refusal(Code.GENERIC_ERROR, "it is told to refuse")
        if self.fault("ignored"):
            return {"partition": request.partition}
        with domain.edit(self.directory) as state:
            fields = api.WRITES[method](state, request)
        if self.fault("reply-cut"):
            connection.close()
        if self.fault("reply-late"):
            while connection.is_open:
                time.sleep(0.1)
        if self.fault("timeout"):
            raise Refusal(Code.TIMEOUT, "but it is done")
        return fields

    def answer(self, method: str, connection: Connection, request: Any) -> api.Fields:
        check_fields(request)
        if method == "Hello":
            return self.hello(connection, request)
        if request.gateway != connection.gateway_id:
            raise Refusal(Code.CONNECTION_NOT_VALID, "the gateway id is not that of Hello")
        if self.fault("not-ready"):
            if method == "GetDomainStateInfo":
                return {"control_plane": OFFLINE, "health": UNHEALTHY}
            raise Refusal(Code.NOT_READY, "the control plane is offline")
        if method in api.WRITES:
            return self.write(method, connection, request)
        return api.READS[method](domain.read(self.directory), request)

    def call(self, method: str, request: Any, context: Any) -> Any:
        """A refusal is a reply like any other, with grpc-status 0."""
        connection = self.gateway.connections[context.peer()]
        while self.fault("hung") and connection.is_open:
            time.sleep(0.1)
        if (method != "Hello" and not connection.gateway_id) or connection.address != self.leader():
            connection.close()
        if not connection.is_open:
            print(method, "is not answered, and its connection is closed", flush=True)
            context.abort(grpc.StatusCode.UNAVAILABLE, "closed")
        try:
            with faults.counted_call(True) as refused:
                if refused:
                    raise Refusal(Code.GENERIC_ERROR, "it is this call's turn to fail")
                fields, code = self.answer(method, connection, request), Code.SUCCESS
            print(method, flush=True)
        except Refusal as refusal:
            fields, code = {}, refusal.code
            print(method, refusal, flush=True)
        header = {"domain_uuid": domain.read(self.directory).uuid, "app_uuid": "lab", "app_version": "1.3.0",
                  "code": code}
        return CLASSES[METHODS[method][1]](header=header, **fields)


def main() -> None:
    directory, *addresses = sys.argv[1:]
    controller = Controller(Path(directory), addresses)
    controller.server.start()
    while True:
        controller.gateway.serve(addresses, lambda: controller.fault("dead"))
        while controller.fault("dead"):
            time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main()
