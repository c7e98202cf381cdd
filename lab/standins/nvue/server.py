"""nvued: the REST API on its Unix socket.  Run with the leaf's name.

Faults: dead (hangs up), hung (never answers), flood, call-delay (seconds), release (claims that one),
no-header (the configuration does not name the release).
Paths below /lab are the lab's own.
"""
import grp
import json
import os
import pwd
import socket
import socketserver
import struct
import sys
import time
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from lab import faults
from lab.layout import ADDRESSES, LEAVES, RAILS, asn, vtep
from lab.standins.nvue import links
from lab.standins.nvue.client import SOCKET
from lab.standins.nvue.config import Schema, Tree, at, difference, release_number, with_ranges
from lab.standins.nvue.datapath import UPLINK, Datapath
from lab.standins.nvue.iproute import Printer
from lab.standins.nvue.revisions import Revisions

Reply = tuple[int, Any]
NO_ITEM = 404, {"detail": "The requested item does not exist.", "status": 404,
                "title": "The requested item does not exist.", "type": "/errors/ItemDoesNotExist"}


def problem(status: int, title: str, detail: str) -> Reply:
    return status, {"detail": detail, "status": status, "title": title, "type": "about:blank"}


def encode(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    return b"" if value is None else json.dumps(value, sort_keys=True).encode()


def as_listed(port: Tree) -> Tree:
    """The list of an SN5610 with 5.18.3 does not show a bridge port's VLANs."""
    if "bridge" in port:
        port["bridge"] = {"domain": {"br_default": {"learning": "enabled"}}}
    return port


def describe_system(leaf: str, release: str) -> Tree:
    if release_number(release) >= (5, 14):
        return {"hostname": leaf, "version": {"kernel": "6.1.0-cl-1-amd64", "product-release": release}}
    if release_number(release) >= (5, 11):
        return {"hostname": leaf, "product-release": release}
    return {"hostname": leaf, "build": f"Cumulus Linux {release}"}


def base_config(leaf: str, schema: Schema) -> Tree:
    """What the operator has set up: the underlay, the breakouts, and some settings on ports."""
    interfaces: Tree = {
        "eth0": {"type": "eth", **schema.layer3("mgmt", {f"{ADDRESSES[leaf]}/24": {}})},
        "lo": {"type": "loopback", **schema.layer3(None, {f"{vtep(leaf)}/32": {}})},
        UPLINK: {"link": {"state": {"up": {}}}}}
    for rail in (rail for rail in RAILS if rail.leaf == leaf):
        interfaces[rail.port[:-2]] = {"link": {"breakout": {"2x": {}}}}
        interfaces[rail.port] = {"description": f"{rail.host} rail {rail.number}",
                                 "link": {"state": {"down": {}}, "mtu": 9216}}
    return schema.patched({"interface": {}}, {
        "interface": interfaces, "evpn": schema.on, "system": {"hostname": leaf},
        "nve": {"vxlan": {**schema.on, "source": {"address": vtep(leaf)}}},
        "qos": {"roce": {**schema.on, "mode": "lossless"}},
        "router": {"bgp": {**schema.on, "router-id": vtep(leaf),
                           "autonomous-system": asn(leaf)}},
        "vrf": {"default": {"router": {"bgp": {
            **schema.on, "address-family": {"l2vpn-evpn": schema.on},
            "neighbor": {UPLINK: {"remote-as": "external", "type": "unnumbered"}}}}}}})


class Api:
    def __init__(self, leaf: str) -> None:
        self.leaf = leaf
        self.schema = Schema(LEAVES[leaf])
        self.datapath = Datapath(self.schema)
        self.printer = Printer(uses_objects=self.schema.new)
        self.base = base_config(leaf, self.schema)
        self.datapath.kernel = self.datapath.describe(self.base)
        self.revisions = Revisions(leaf, self.schema, self.base, self.datapath.follow)

    def release(self) -> str:
        return faults.get(self.leaf, "release") or LEAVES[self.leaf]

    def read_config(self, query: dict[str, str]) -> Reply:
        revisions = self.revisions
        config = (revisions.applied if query.get("rev", "applied") == "applied"
                  else revisions.all[query["rev"]].config)
        if "diff" in query:
            return 200, difference(revisions.applied, config)
        if faults.get(self.leaf, "no-header"):
            return 200, with_ranges(config)
        return 200, {**with_ranges(config), "header": {
            "model": "VX", "nvue-api-version": "nvue_v1", "rev-id": 1.0, "version": f"Cumulus Linux {self.release()}"}}

    def update_revision(self, name: str, body: Tree) -> Reply:
        revision = self.revisions.all[name]
        if "message" in body and faults.get(self.leaf, "no-message"):
            raise ValueError("'message' was unexpected")
        revision.message = body.get("message", revision.message)
        if body["state"] == "apply":
            revision.answers = dict(body.get("auto-prompt", {}))
            self.revisions.queue(revision)
            return 200, {"state": "apply", "transition": {"issue": {}, "progress": ""}}
        if body["state"] not in (f"{revision.state}_yes", f"{revision.state}_no"):
            raise ValueError(f"cannot go from {revision.state} to {body['state']}")
        revision.answers[revision.state] = body["state"]
        return 200, revision.describe()

    def handle(self, method: str, path: list[str], query: dict[str, str], body: Tree) -> Reply:
        revisions = self.revisions
        match [method, *path]:
            case ["GET", "nvue_v1"]:
                return self.read_config(query)
            case ["PATCH", "nvue_v1"]:
                revision = revisions.all[query["rev"]]
                revision.config = self.schema.patched(revision.config, body)
                return 200, body if self.schema.new else revision.config
            case ["GET", "nvue_v1", "interface"]:
                listing = {name: as_listed(data) for name in self.datapath.ports()
                           if (data := self.datapath.operational(name))}
                return 200, links.with_carriers(listing, self.datapath.kernel) if self.schema.new else listing
            case ["GET", "nvue_v1", "interface", name]:
                data = (at(revisions.applied, "interface", name) if "rev" in query
                        else self.datapath.operational(name))
                return (200, data) if data else NO_ITEM
            case ["POST", "nvue_v1", "interface", name, "link", "flap-protection"] if "@clear" in body:
                with revisions.turn:
                    self.datapath.change_by_hand([f"ip link set {name} protodown_reason linkflap off protodown off"])
                return 201, 1
            case ["GET", "nvue_v1", "system"]:
                return 200, describe_system(self.leaf, self.release())
            case ["GET", "nvue_v1", "revision"]:
                return 200, revisions.describe()
            case ["GET", "nvue_v1", "interface", name, "counters"]:
                return 200, links.counters(self.datapath.kernel, name)
            case ["GET", "nvue_v1", "platform", "transceiver"] if self.schema.new and query.get("view") == "detail":
                return 200, links.modules(self.datapath.kernel)
            case ["POST", "lab", "iproute2"] if str(body) == links.COMMAND:
                shown = self.printer.run("ip -json -details link show", self.datapath.kernel, self.datapath.routes)
                return 200, links.with_statistics(shown, self.datapath.kernel)
            case ["POST", "nvue_v1", "revision"]:
                name = revisions.create()
                return 200, {name: revisions.all[name].describe()}
            case ["GET", "nvue_v1", "revision", name]:
                described = revisions.all[name].describe()
                return 200, described if self.schema.new else {name: described}
            case ["PATCH", "nvue_v1", "revision", "applied"] if body == {"state": "save"}:
                revisions.save()
                return 200, {"state": "save"}
            case ["PATCH", "nvue_v1", "revision", name]:
                return self.update_revision(name, body)
            case ["DELETE", "nvue_v1", "revision", name] if self.schema.new:
                del revisions.all[name]
                return 204, None
            case ["GET", "lab", "state"]:
                return 200, {"applied": revisions.applied, "saved": revisions.saved,
                             "applies": revisions.applies, "busy": revisions.turn.locked()}
            case ["POST", "lab", "iproute2"]:
                return 200, self.printer.run(str(body), self.datapath.kernel, self.datapath.routes).encode()
            case ["POST", "lab", "by-hand"]:
                with revisions.turn:
                    self.datapath.change_by_hand(body["commands"])
                return 204, None
            case ["POST", "lab", "converge"]:
                with revisions.turn:
                    return 200, self.datapath.converge()
            case ["POST", "lab", "mend-neighbours"]:
                with revisions.turn:
                    self.datapath.speaker.mend_neighbours(self.datapath.kernel)
                return 204, None
            case ["POST", "lab", "reset"]:
                self.datapath.forget_protodown()
                revisions.force(lambda: body or self.base)
                return 204, None
            case ["POST", "lab", "edit"]:
                revisions.force(lambda: self.schema.patched(revisions.applied, body))
                return 204, None
            case ["POST", "lab", "reboot"]:
                self.datapath.forget_protodown()
                revisions.force(lambda: self.base if body.get("blank") else revisions.saved, forget=True)
                return 204, None
            case ["POST", "lab", "cut-power"]:
                self.datapath.forget_protodown()
                revisions.force(revisions.on_disk, forget=True)
                return 204, None
        return problem(404, "Not Found", "The requested URL was not found on the server.")


class Handler(BaseHTTPRequestHandler):
    api: Api

    def reply(self) -> Reply:
        credentials = self.request.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        user = pwd.getpwuid(struct.unpack("iii", credentials)[1]).pw_name
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        if user not in ("root", *grp.getgrnam("nvapply").gr_mem):
            return problem(403, "Forbidden", "You don't have the permission to access this.")
        try:
            return self.api.handle(self.command, [part for part in url.path.split("/") if part],
                                   dict(parse_qsl(url.query)), json.loads(text or "{}"))
        except KeyError:
            return NO_ITEM
        except ValueError as error:
            return problem(400, "Bad Request", str(error))

    def do_GET(self) -> None:
        product = not self.path.startswith("/lab")
        while product and faults.get(self.api.leaf, "hung"):
            time.sleep(0.1)
        if product and faults.get(self.api.leaf, "flood"):
            return faults.flood(self.api.leaf, self.wfile)
        if product and faults.get(self.api.leaf, "dead"):
            return
        time.sleep(float(product and faults.get(self.api.leaf, "call-delay") or 0))
        with faults.counted_call(product) as refused:
            status, value = problem(500, "Internal Server Error", "Try again.") if refused else self.reply()
        body = encode(value)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        print(self.command, self.path, flush=True)


def serve(api: Api) -> None:
    Handler.api = api
    os.makedirs(os.path.dirname(SOCKET), exist_ok=True)
    os.umask(0)
    socketserver.ThreadingUnixStreamServer.request_queue_size = 128
    server = socketserver.ThreadingUnixStreamServer(SOCKET, Handler)
    os.umask(0o022)
    server.serve_forever()


if __name__ == "__main__":
    serve(Api(sys.argv[1]))
