"""Requests to nvued's socket."""
import json
import socket
from typing import Any

SOCKET = "/run/nvue/nvue.sock"


def request(method: str, path: str, body: Any = None, at: str = SOCKET) -> tuple[int, Any]:
    text = "" if body is None else json.dumps(body)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(120)
        connection.connect(at)
        connection.sendall(
            f"{method} {path} HTTP/1.0\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
        head, _, reply = connection.makefile("rb").read().partition(b"\r\n\r\n")
    if not head:
        raise ConnectionError("nvued hung up")
    return int(head.split()[1]), json.loads(reply or "null")
