"""Looks at the devices themselves just before each domain starts.  It asks nothing of onefabric."""
import math
import re
import socketserver
import threading
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from xml.etree import ElementTree

from hall import ALONE, member
from lab import layout
from lab.cloud import PARKED
from lab.layout import GPU_BUSES, HCAS, HOSTS, RAILS, ROOT
from lab.node import LabError
from scene import REMOTES

PARTITIONS = [{1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 3, 4}, {5, 6, 7, 8}, {1, 3}, {2, 4}, {5, 7}, {6, 8},
              *({module} for module in range(1, 9))]
PORTS = [hca for hca in HCAS if hca.host in HOSTS]
SOCKET = ROOT / "witness"
# First in kvmrc, and so before the gate.
KVMRC = "export PATH=/var/tmp/witness:$PATH GATE_BEGAN=$EPOCHREALTIME\n"
VIRSH = f"""#!/bin/bash
case ${{*: -2:1}} in
create | restore) curl -s --unix-socket {SOCKET} --data-binary "@${{*: -1}}" "http://lab/$HOSTNAME/$GATE_BEGAN" ;;
esac
exec /usr/bin/virsh "$@"
"""


@dataclass(eq=False)
class Guest:
    id: int
    host: str
    tenant: dict
    addresses: set
    began: float = math.inf

    def own(self, devices):
        return [device for device in devices if device.host == self.host and device.address in self.addresses]

    @property
    def modules(self):
        return {module for module, bus in GPU_BUSES.items() if layout.address(bus) in self.addresses}

    def wanted(self):
        pkey = self.tenant["pkey"]
        return ({rail: f"spx{self.tenant['vni']} {rail.gateway}/31 up" for rail in self.own(RAILS)}
                | {hca: member(int(pkey, 16)) if pkey else "no start" for hca in self.own(PORTS)})


class Witness:
    def __init__(self, hall, with_infiniband):
        self.hall, self.lab = hall, hall.lab
        self.ports = PORTS if with_infiniband else []
        self.tenants = hall.tenants()
        self.guests = {}
        self.disturbed = {}
        self.violations = []
        self.counts = Counter()
        self.listen()

    def listen(witness):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                _, host, began = self.path.split("/")
                try:
                    witness.see_start(host, float(began), self.rfile.read(int(self.headers["Content-Length"])))
                except Exception:
                    witness.violations.append(traceback.format_exc())
                self.wfile.write(b"HTTP/1.0 204 Seen\r\n\r\n")

        lab, server = witness.lab, socketserver.ThreadingUnixStreamServer(str(SOCKET), Handler)
        SOCKET.chmod(0o777)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for step in SOCKET.unlink, server.server_close, server.shutdown:
            lab.undo.callback(step)
        for node in (host.node for host in lab.cloud.hosts.values()):
            kvmrc = f"{REMOTES}/etc/vmm/kvm/kvmrc"
            lab.replace(node, "/var/tmp/witness/virsh", VIRSH)
            lab.replace(node, kvmrc, KVMRC + node.path(kvmrc).read_text())

    @contextmanager
    def excusing(self, *devices):
        """Whoever's gate began before the end of this block is owed nothing on these.  A host stands for its GPUs."""
        mark = [math.inf]
        for device in devices:
            self.disturbed[device] = [mark, *(old for old in self.disturbed.get(device, []) if old[0] == math.inf)]
        try:
            yield
        finally:
            mark[0] = time.time()

    def is_owed(self, guest, device):
        owed = all(end < guest.began for [end] in self.disturbed.get(device, []))
        self.counts["devices checked" if owed else "devices excused"] += 1
        return owed

    def release(self, vm_id):
        """Its owner is about to change it."""
        self.guests.pop(vm_id, None)

    def domain_of(self, guest):
        return self.lab.cloud.hosts[guest.host].node.path(f"/run/libvirt/qemu/one-{guest.id}.pid").exists()

    def active(self, host):
        try:
            return [PARTITIONS[number] for number in self.lab.cloud.hosts[host].active_partitions()]
        except LabError as error:
            return [str(error)]

    def read_ports(self):
        tables = self.hall.tables(*self.ports) if self.ports else []
        return self.lab.cloud.ports() | dict(zip(self.ports, tables))

    def see_start(self, host, began, xml):
        """The newcomer has what is its own, and so does each VM that has run since before this look."""
        domain = ElementTree.fromstring(xml)
        vm_id = int(re.sub(r"\D", "", domain.findtext("name")))
        buses = [int(node.get("bus"), 16) for node in domain.findall("devices/hostdev/source/address")]
        new = Guest(vm_id, host, self.tenants[self.lab.one.info("vm", vm_id).findtext("UNAME")],
                    {layout.address(f"{bus:02x}") for bus in buses}, began)
        self.release(vm_id)
        others = [guest for guest in list(self.guests.values()) if self.domain_of(guest)]
        found, active = self.read_ports(), self.active(host) if new.modules else None
        for guest in [new, *(old for old in others if self.guests.get(old.id) is old and self.domain_of(old))]:
            wrong = [f"{device} is {found[device]}, not {wanted}" for device, wanted in guest.wanted().items()
                     if self.is_owed(guest, device) and found[device] != wanted]
            if active is not None and guest.host == host and guest.modules and self.is_owed(guest, host):
                wrong += [f"GPUs {guest.modules} are none of the partitions {active}"] * (guest.modules not in active)
            self.violations += [f"The promise is broken as VM {vm_id} starts. VM {guest.id}: {text}" for text in wrong]
            self.counts["starts" if guest is new else "running VMs"] += 1
        self.guests[vm_id] = new

    def guests_of(self, vms):
        return [Guest(int(vm.findtext("ID")), vm.findall("HISTORY_RECORDS/HISTORY/HOSTNAME")[-1].text,
                      self.tenants[vm.findtext("UNAME")], {node.text for node in vm.findall(".//PCI/SHORT_ADDRESS")})
                for vm in vms]

    def trapped(self, running, planted):
        """The running VMs with a GPU in a partition that is not theirs, and that was planted behind our back."""
        strays = [(host, modules) for host in HOSTS for modules in self.active(host) if (host, modules) in planted]
        return [guest for guest in self.guests_of(running) if any(
            host == guest.host and modules & guest.modules and modules != guest.modules for host, modules in strays)]

    def assert_converged(self, running):
        """The running VMs have what is theirs, and all else is parked."""
        guests = self.guests_of(running)
        wanted = dict.fromkeys(RAILS, PARKED) | dict.fromkeys(self.ports, ALONE)
        for guest in guests:
            wanted |= guest.wanted()
        assert self.read_ports() == wanted
        for host in HOSTS:
            assert sorted(map(sorted, self.active(host))) == sorted(
                sorted(guest.modules) for guest in guests if guest.host == host and guest.modules)
        for guest in guests:
            guest.began = time.time()
        self.guests = {guest.id: guest for guest in guests}
