"""onefabricd on the front-end, and a client of its API."""
import http.client
import json
import socket
import subprocess
import sys
from dataclasses import dataclass
from email.message import Message
from typing import Any, Optional

from lab.frontend import Frontend
from lab.node import wait_for
from lab.opennebula import PASSWORD

PORT = 8787
# The lab's clients are in another network namespace than the daemon's loopback.
RELAY_OFFSET = 1000


@dataclass
class Reply:
    status: int
    headers: Message
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Daemon:
    """The Nth daemon speaks to the Nth server of the zone."""

    def __init__(self, frontend: Frontend, number: int = 0) -> None:
        self.frontend, self.node, self.number = frontend, frontend.node, number
        self.name = f"onefabricd{number}"
        self.port = PORT + number

    @property
    def process(self) -> "subprocess.Popen[bytes]":
        process = self.node.daemons[self.name]
        assert isinstance(process, subprocess.Popen)
        return process

    @property
    def log(self) -> str:
        return (self.node.home / f"{self.name}.log").read_text()

    def command(self, settings: str) -> list[str]:
        path = f"/tmp/{self.name}.conf"
        shared = self.node.path(f"{self.frontend.etc}/onefabric.conf").read_text()
        self.node.write(path, f"{shared}\nlisten_port = {self.port}\n{settings}\n")
        return ["env", *self.frontend.environment, f"ONEFABRIC_CONF={path}",
                f"ONE_XMLRPC=http://127.0.0.{self.number + 1}:2633/RPC2", "onefabricd"]

    def start(self, settings: str = "") -> None:
        (self.node.home / f"{self.name}.log").unlink(missing_ok=True)
        self.node.start(self.name, *self.command(settings), user="oneadmin")
        if f"relay{self.number}" not in self.node.daemons:
            outside = socket.create_server(("127.0.0.1", self.port + RELAY_OFFSET), backlog=512)
            self.relay(f"relay{self.number}", outside)
        wait_for(lambda: "listening" in self.log, "onefabricd")

    def start_for_hooks(self) -> None:
        """With the hooks' own settings and oned, without which it does not take their work."""
        (self.node.home / f"{self.name}.log").unlink(missing_ok=True)
        self.node.start(self.name, "env", *self.frontend.environment, "onefabricd", user="oneadmin")
        wait_for(lambda: "listening" in self.log, "onefabricd")

    def relay(self, name: str, listener: socket.socket) -> None:
        """Passes the connections of a socket in any namespace on to the daemon."""
        with listener:
            self.node.keep(name, subprocess.Popen(
                self.node.argv([sys.executable, "-m", "lab.relay", self.port]), stdin=listener.fileno(),
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True))

    def stop(self) -> int:
        process = self.process
        del self.node.daemons[self.name]
        process.terminate()
        return process.wait(120)

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port + RELAY_OFFSET, timeout=120)

    def send(self, method: str, path: str, body: Any = None, headers: Optional[dict[str, str]] = None) -> Reply:
        connection = self.connect()
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path, data, {"Content-Type": "application/json", **(headers or {})})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())
        finally:
            connection.close()

    def sign_in(self, user: str = "oneadmin", secret: str = PASSWORD) -> dict[str, str]:
        """Returns the header to send."""
        token = self.send("POST", "/api/v1/session", {"username": user, "password": secret}).json["token"]
        return {"Authorization": f"Bearer {token}"}
