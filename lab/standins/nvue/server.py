"""nvued: the REST API on its Unix socket.  Run with the switch's name.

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
from urllib.parse import parse_qsl, unquote, urlsplit

from lab import faults
from lab.layout import POD
from lab.standins.nvue import links, operational, vrfs
from lab.standins.nvue.client import SOCKET
from lab.standins.nvue.config import Schema, Tree, at, difference, release_number, with_ranges
from lab.standins.nvue.datapath import Datapath
from lab.standins.nvue.iproute import Printer
from lab.standins.nvue.revisions import Revisions
from lab.standins.nvue.typed import typed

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


def blank_config(address: str, schema: Schema) -> Tree:
    """Of a switch that has been given its management address, and nothing else."""
    return schema.patched({"interface": {}}, {"system": {"hostname": "cumulus"}, "interface": {
        "eth0": {"type": "eth", **schema.layer3("mgmt", {f"{address}/24": {}})}, "lo": {"type": "loopback"}}})


def found(data: Any) -> Reply:
    return (200, data) if data else NO_ITEM


class Api:
    def __init__(self, leaf: str, release: str, config: Tree, datapath: Datapath) -> None:
        self.leaf = leaf
        self.schema = datapath.schema
        self.datapath = datapath
        self.printer = Printer(uses_objects=self.schema.new)
        self.base = config
        self.datapath.kernel = self.datapath.describe(config)
        self.revisions = Revisions(leaf, release, config, self.datapath.follow)

    def release(self) -> str:
        return faults.get(self.leaf, "release") or self.revisions.release

    def read_evpn(self, vrf: str, below: list[str]) -> Reply:
        vni = self.datapath.speaker.vnis[vrf]
        match below:
            case []:
                return 200, operational.evpn(self.datapath.kernel, vrf, vni)
            case ["bgp-info"]:
                return 200, operational.bgp_info(vni)
            case ["nexthop-vtep"]:
                return 200, operational.next_hops(vni)
        return NO_ITEM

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
            case ["GET", "nvue_v1", *keys] if query.get("rev") == "applied":
                return found(at(revisions.applied, *keys))
            case ["GET", "nvue_v1", "vrf", "default", "router", "bgp", "neighbor"]:
                return found(operational.neighbours(revisions.applied, self.schema))
            case ["GET", "nvue_v1", "vrf", name, "evpn", *below]:
                return self.read_evpn(name, below)
            case ["GET", "nvue_v1", "qos", "roce"]:
                return 200, operational.roce(revisions.applied, self.schema)
            case ["GET", "nvue_v1", "nve", "vxlan"]:
                return 200, operational.vxlan(revisions.applied, self.schema)
            case ["GET", "nvue_v1", "interface"]:
                listing = {name: as_listed(data) for name in self.datapath.ports()
                           if (data := self.datapath.operational(name))}
                return 200, links.with_carriers(listing, self.datapath.kernel) if self.schema.new else listing
            case ["GET", "nvue_v1", "interface", name]:
                return found(self.datapath.operational(name))
            case ["POST", "nvue_v1", "interface", name, "link", "flap-protection"] if "@clear" in body:
                with revisions.turn:
                    self.datapath.change_by_hand([f"ip link set {name} protodown_reason linkflap off protodown off"])
                return 201, 1
            case ["GET", "nvue_v1", "system"]:
                return 200, describe_system(at(revisions.applied, "system", "hostname") or "cumulus", self.release())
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
                return 200, {"applied": revisions.applied, "saved": revisions.saved, "planned": self.base,
                             "applies": revisions.applies, "busy": revisions.turn.locked()}
            case ["GET", "lab", "has-all-sessions"]:
                return 200, operational.has_all_sessions()
            case ["POST", "lab", "type"]:
                revision = revisions.all[query["rev"]]
                revision.config = typed(self.schema, revision.config, body["lines"])
                return 204, None
            case ["POST", "lab", "keep"]:
                revisions.force(lambda: revisions.applied)
                self.base = revisions.applied
                return 204, None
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
            return self.api.handle(self.command, [unquote(part) for part in url.path.split("/") if part],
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


def main(name: str) -> None:
    switch = POD.switches[name]
    schema = Schema(switch.release)
    vrfs.tune("default", vrfs.SETTINGS)
    serve(Api(name, switch.release, blank_config(switch.address, schema), Datapath(schema)))


if __name__ == "__main__":
    main(sys.argv[1])
