"""A cloud with three tenants on all planes, the operator's ways to change it, and how it is put back."""
import json
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from hall import POOLS, pci
from lab import faults
from lab.infiniband import CLOSED
from lab.layout import ADDRESSES, NORTH_PORTS, TRAYS, Hca, Rail
from lab.node import LabError, wait_for
from lab.racks import Racks, slots_of, tray_template
from lab.standins.nmxc.domain import Refusal, save
from lab.standins.nvue.config import nested

TENANTS = ["erin", "frank", "grace"]
# Owner, host, GPU modules, rails and InfiniBand port.
VMS = [("erin", "gpu01", [1, 3], [0, 1], 0), ("frank", "gpu01", [2, 4], [2, 3], 1),
       ("erin", "gpu02", [6, 8], [0, 1], 0), ("grace", "gpu02", [5, 7], [2, 3], 1)]
# Owner, tray and which of its GPUs.  The last is left idle.  The third tray is a bare-metal server.
TRAY_VMS = [("erin", 0, slice(0, 2)), ("frank", 0, slice(2, 4)), ("erin", 1, slice(0, 3))]
BARE_TRAY, BARE_TRAYS_TENANT = TRAYS["rack1"][2], "grace"
# The tenant of each bare-metal server, and the role of its north-south port.
SERVERS = {"metal01": ("erin", "access"), "metal02": ("frank", "access"), "metal03": ("frank", "trunk"),
           "metal04": ("erin", "trunk"), "metal05": ("grace", "trunk"), "metal06": ("grace", "access")}
ON_INFINIBAND = ["metal02", "metal04"]
MORE_CABLES = {"metal04": ("leaf02", "swp45"), "metal05": ("leaf01", "swp47"), "metal06": ("leaf02", "swp47"),
               "storage01": ("leaf01", "swp48"), "storage02": ("leaf02", "swp48")}
CABLES = NORTH_PORTS | MORE_CABLES
HYPERVISOR = "gpu01"
# The operator's own.  'services' has a VNI and the storage servers, and 'transit' has neither.
SERVICES, SERVICES_VNI, TRANSIT, STORAGE_PORT = "services", 9000, "transit", "swp48"
OWN_VLAN, OWN_L2VNI, SUBINTERFACE_TAG, SHARED_PKEY = 50, 9050, 200, 0x7100
BRIDGE = "bridge domain br_default"
UNICAST = "router bgp address-family ipv4-unicast"
# BGP has settled if nothing has changed for this long.
QUIET_SECONDS = 0.25


class Refused(Exception):
    """The outside system did not let the operator do that."""


@dataclass(frozen=True)
class Tenant:
    name: str
    vni: int
    vlan: int
    l2vni: int
    pkey: int
    vnet: int

    @property
    def vrf(self):
        return f"spx{self.vni}"


@dataclass(frozen=True)
class Port:
    """A tenant's port on a leaf.  'role' is 'rail', 'access' or 'trunk'."""
    tenant: Tenant
    leaf: str
    name: str
    role: str
    rail: Rail = None


@dataclass(frozen=True)
class Vm:
    id: int
    tenant: Tenant
    host: str
    modules: list
    rails: list
    hca: Hca


class Site:
    def __init__(self, lab, hall):
        self.lab, self.hall, self.one, self.fabric = lab, hall, lab.one, hall.fabric
        self.leaves = lab.cloud.leaves
        self.undo = ExitStack()
        # What the operator has done in this case, and to which leaves and hosts.
        self.done, self.touched = [], set()
        self.files = {}
        self.backend = None
        self.racks = None
        # The tenant that each GPU of the rack was given to, and the GPUs of each VM there.
        self.gpus, self.tray_vms = {}, {}

    def build(self, backend, vms, with_rack):
        self.lab.undo.enter_context(self.fabric.first_leaf_only())
        if "grace" not in self.one.call("userpool.info"):
            self.lab.cloud.add_user("grace")
        for server, (leaf, port) in MORE_CABLES.items():
            self.lab.cloud.plug_in(server, leaf, port)
        self.describe_fabric(backend)
        if with_rack:
            self.add_rack()
        self.import_wiring()
        self.add_own_networks()
        for name in TENANTS:
            self.hall.create(name)
        self.tenants = [Tenant(name, row["vni"], row["vlan"], row["l2vni"], int(row["pkey"], 16), row["vnet"])
                        for name, row in self.hall.tenants().items() if name in TENANTS]
        self.give_out_devices(vms)
        if with_rack:
            self.give_out_gpus()
        self.files[backend] = self.hall.file()
        self.configs = {name: leaf.state()["applied"] for name, leaf in self.leaves.items()}

    def pull_cables(self):
        for leaf, config in self.lab.parked.items():
            leaf.reset(config)
        for server in MORE_CABLES:
            self.lab.cloud.pull_out(server)

    def add_rack(self):
        self.racks = Racks(self.lab.cloud, trays=2, racks=1)
        self.lab.undo.callback(self.racks.take_away)
        self.lab.undo.callback(self.lab.delete_vms)
        self.racks.set_up()
        self.racks.import_tray(BARE_TRAY, "--bare-metal")
        self.hall.configure(POOLS)

    def give_out_gpus(self):
        by_name = {tenant.name: tenant for tenant in self.tenants}
        self.hall.tenant("assign", BARE_TRAYS_TENANT, f"--host={BARE_TRAY}")
        self.gpus = dict.fromkeys(slots_of(BARE_TRAY), by_name[BARE_TRAYS_TENANT])
        for owner, tray, part in TRAY_VMS:
            slots = slots_of(TRAYS["rack1"][tray])[part]
            self.lab.vms.append(vm_id := self.lab.cloud.launch(owner, slots[0].tray, tray_template(slots)))
            assert self.one.wait(vm_id, "RUNNING", "BOOT_FAILURE") == "RUNNING"
            self.tray_vms[vm_id] = slots
            self.gpus |= dict.fromkeys(slots, by_name[owner])
        self.lab.settle()

    def import_wiring(self):
        hcas = [*(Hca(host, number) for _, host, _, _, number in VMS), *(Hca(host, 0) for host in ON_INFINIBAND)]
        roles = {HYPERVISOR: "trunk"} | {server: role for server, (_, role) in SERVERS.items()}
        rows = ["Server,PCI address,Port GUID,Leaf IP,Leaf port,Role",
                *(f"{hca.host},{hca.address},{hca.guid:#018x},,," for hca in hcas),
                *(f"{host},0000:01:00.0,,{ADDRESSES[CABLES[host][0]]},{CABLES[host][1]},{role}"
                  for host, role in roles.items())]
        self.lab.frontend.write("/tmp/site.csv", "\n".join(rows))
        self.lab.onefabric("wiring", "import", "/tmp/site.csv", "--bare-metal")
        self.lab.onefabric("mode", "enforce")

    def add_own_networks(self):
        for number, leaf in enumerate(self.leaves):
            on = self.on(leaf)
            bgp = {f"vrf {vrf} {path}": on for vrf in (SERVICES, TRANSIT)
                   for path in ("router bgp", UNICAST, f"{UNICAST} redistribute connected")}
            self.nv(leaf, bgp, {f"vrf {SERVICES} evpn": {**on, "vni": {str(SERVICES_VNI): {}}},
                                f"vrf {SERVICES} {UNICAST} route-export to-evpn": on,
                                f"{BRIDGE} vlan {OWN_VLAN} vni {OWN_L2VNI}": {}},
                    self.routed(leaf, STORAGE_PORT, SERVICES, f"10.99.{number}.1/24"))
        self.undo.pop_all()
        self.done, self.touched = [], set()

    def give_out_devices(self, vms):
        by_name = {tenant.name: tenant for tenant in self.tenants}
        for name in TENANTS:
            self.hall.tenant("assign", name, *(f"--host={host}" for host in SERVERS if SERVERS[host][0] == name))
        self.vms = []
        for owner, host, modules, numbers, port in vms:
            rails, hca = [Rail(host, number) for number in numbers], Hca(host, port)
            vm_id = self.lab.launch(owner, modules, rails, vnet=owner, extra=pci(hca))
            self.vms.append(Vm(vm_id, by_name[owner], host, modules, rails, hca))
        for vm in self.vms:
            assert self.one.wait(vm.id, "RUNNING", "BOOT_FAILURE") == "RUNNING"
        self.lab.settle()
        self.ports = [*(Port(vm.tenant, rail.leaf, rail.port, "rail", rail) for vm in self.vms for rail in vm.rails),
                      *(Port(by_name[owner], *CABLES[server], role) for server, (owner, role) in SERVERS.items())]
        self.hcas = {vm.hca: vm.tenant for vm in self.vms} | {
            Hca(server, 0): by_name[SERVERS[server][0]] for server in ON_INFINIBAND}

    def remember_routes(self):
        self.routes = self.converge()

    def restore(self):
        self.undo.close()
        if self.touched & self.leaves.keys():
            with suppress(LabError):
                wait_for(lambda: self.learned() == self.routes, "the leaves to have their routes back", 30)
            learned = self.learned()
            assert learned == self.routes, f"gone: {self.routes - learned}; new: {learned - self.routes}"
        self.touched = set()

    def pick(self, chance, *roles, **wanted):
        """A tenant's port of one of those roles, with those attributes."""
        return chance.choice([port for port in self.ports if port.role in roles
                              and all(getattr(port, key) == value for key, value in wanted.items())])

    def other(self, chance, tenant):
        return chance.choice([other for other in self.tenants if other != tenant])

    def strangers(self, chance, *roles, one_leaf=False):
        """Two ports of different tenants."""
        ports = [port for port in self.ports if port.role in roles]
        return chance.choice([(a, b) for a in ports for b in ports
                              if a.tenant != b.tenant and (a.leaf == b.leaf or not one_leaf)])

    def some_leaves(self, chance):
        return chance.choice([list(self.leaves), *([leaf] for leaf in self.leaves)])

    def on(self, leaf):
        return self.leaves[leaf].schema.on

    def bare(self, leaf, name):
        """The settings that leave a port up, in no VRF and no bridge."""
        return {f"interface {name}": {**self.leaves[leaf].schema.layer3(None, None), "bridge": None},
                f"interface {name} link state": {"down": None, "up": {}}}

    def routed(self, leaf, name, vrf, address):
        return {**self.bare(leaf, name),
                f"interface {name} ": self.leaves[leaf].schema.layer3(vrf, {address: {}})}

    def touch_leaf(self, leaf):
        if leaf not in self.touched:
            self.touched.add(leaf)
            self.undo.callback(lambda: self.leaves[leaf].reset(self.configs[leaf]))

    def nv(self, leaf, *settings):
        """One apply.  A setting maps the words of a path to a value, or to None for 'nv unset'."""
        device = self.leaves[leaf]
        config = device.state()["applied"]
        for path, value in (pair for setting in settings for pair in setting.items()):
            self.done.append(f"{leaf}: nv {'unset' if value is None else 'set'} {path} {json.dumps(value or '')}"
                             .removesuffix(' ""'))
            config = device.schema.patched(config, nested(path.split(), value))
        if problem := device.schema.problem(config):
            raise Refused(problem)
        self.touch_leaf(leaf)
        device.reset(config)

    def by_hand(self, leaf, *commands):
        self.done += [f"{leaf}: {command}" for command in commands]
        self.touch_leaf(leaf)
        try:
            self.leaves[leaf].by_hand(*commands)
        except LabError as error:
            raise Refused(error) from error

    def learned(self):
        return {f"{name}: {route}" for name, leaf in self.leaves.items() for route in leaf.converge()}

    def converge(self):
        last, since = self.learned(), time.monotonic()
        deadline = since + 30
        while time.monotonic() < since + QUIET_SECONDS:
            assert time.monotonic() < deadline, "BGP does not settle"
            time.sleep(0.08)
            if (now := self.learned()) != last:
                last, since = now, time.monotonic()
        self.mend_neighbours()
        return last

    def mend_neighbours(self):
        for leaf in self.leaves.values():
            leaf.mend_neighbours()

    def describe_fabric(self, backend):
        self.hall.use(backend, f"shared_pkeys = {SHARED_PKEY:#x}\n")
        self.backend = backend

    def use(self, backend):
        """Gives the fabric to that back end, with the same partitions."""
        if backend == self.backend:
            return
        self.describe_fabric(backend)
        with self.fabric.sweeping():
            self.fabric.load(self.files.get(backend, CLOSED))
        if backend not in self.files:
            self.lab.onefabric("sync", "--yes")
            self.files[backend] = self.hall.file()

    def load(self, text):
        with self.fabric.sweeping():
            self.fabric.load(text)

    def edit_partitions(self, text, what):
        self.done.append(f"partition file: {what}")
        if "fabric" not in self.touched:
            self.touched.add("fabric")
            self.undo.callback(self.load, self.files["opensm"])
        self.load(text)

    def call_ufm(self, *request):
        with self.fabric.sweeping():
            self.fabric.ufm(*request)

    def ufm(self, request, undoing):
        self.done.append(f"UFM: {' '.join(map(str, request))}")
        self.touched.add("fabric")
        self.undo.callback(self.call_ufm, *undoing)
        self.call_ufm(*request)

    def in_service_vm(self, host, script):
        self.done.append(f"Service VM of {host}: {script}")
        machine = self.lab.cloud.hosts[host]
        if host not in self.touched:
            self.touched.add(host)
            active = " ".join(map(str, machine.active_partitions()))
            self.undo.callback(machine.in_service_vm,
                               f"cd /fm/active; rm -f ../routes ./*; touch {active}; ls >../saved")
        machine.in_service_vm(script)

    @contextmanager
    def on_rack(self, what):
        self.done.append(f"NMX-C: {what}")
        switches = self.racks.switches["rack1"]
        self.undo.callback(save, switches.directory, switches.read())
        try:
            with switches.edit() as domain:
                yield domain
        except Refusal as refusal:
            raise Refused(refusal) from refusal

    def call(self, method, *arguments):
        """As oneadmin."""
        self.done.append(f"one.{method} {' '.join(map(repr, arguments))}")
        try:
            return self.one.call(method, *arguments)
        except LabError as error:
            raise Refused(error) from error

    def turn_on(self, node, fault, value="on"):
        faults.turn_on(node, fault, value)
        self.undo.callback(faults.turn_off, node, fault)
