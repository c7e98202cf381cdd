"""Who really reaches whom.  It asks nothing of onefabric.  A VM is its present owner's."""
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from lab import netns
from lab.layout import HOSTS, TRAYS
from lab.opennebula import state_of
from lab.racks import slots_of

from .packets import Endpoint, Round
from .site import HYPERVISOR, OWN_VLAN, SERVERS, SUBINTERFACE_TAG, TENANTS

# The kinds of evidence.  The last is a stand-in's own state, where no packet can exist.
PACKET, PATH_RECORD, STATE = "packet", "path record", "state"


@dataclass(frozen=True, order=True)
class Reach:
    evidence: str
    tenants: tuple
    source: str
    target: str

    @property
    def crosses(self):
        return self.tenants[0] != self.tenants[1]

    def __str__(self):
        return f"{self.evidence}: {self.tenants[0]} ({self.source}) -> {self.tenants[1]} ({self.target})"


@dataclass(frozen=True)
class VirtualNic:
    tenant: str
    name: str
    host: str
    bridge: str
    vlan: int


class Truth:
    def __init__(self, site, undo):
        self.site = site
        self.rounds = itertools.count()
        self.vlans = {tenant.name: tenant.vlan for tenant in site.tenants}
        self.tags = (0, 1, OWN_VLAN, SUBINTERFACE_TAG, *self.vlans.values())
        self.wires = {server: undo.enter_context(netns.open_wire(Path("/run/netns", server), "north0"))
                      for server in [*SERVERS, HYPERVISOR]}
        for vm in site.vms:
            guest = site.lab.cloud.hosts[vm.host].node.path(f"/run/netns/one-{vm.id}")
            self.wires |= {rail: undo.enter_context(netns.open_wire(guest, rail.device)) for rail in vm.rails}
        self.addresses = [*(rail.nic_ip for vm in site.vms for rail in vm.rails),
                          *(f"10.{tag}.0.10" for tag in (SUBINTERFACE_TAG, *self.vlans.values()))]

    def read_opennebula(self):
        running = [vm for vm in self.site.one.xml("vmpool.infoextended", -2, -1, -1, -1)
                   if state_of(vm) == "RUNNING" and vm.findtext("UNAME") in TENANTS]
        self.owners = {int(vm.findtext("ID")): vm.findtext("UNAME") for vm in running}
        self.nics = [VirtualNic(vm.findtext("UNAME"), f"VM {vm.findtext('ID')} on {nic.findtext('NETWORK')}",
                                vm.findall("HISTORY_RECORDS/HISTORY/HOSTNAME")[-1].text, nic.findtext("BRIDGE"),
                                int(nic.findtext("VLAN_ID")))
                     for vm in running for nic in vm.findall("TEMPLATE/NIC")]

    def endpoints(self):
        """A virtual NIC sends on its host's trunk with its tag, as the 802.1Q driver would have it."""
        return [*(Endpoint(self.owners[vm.id], f"VM {vm.id} rail {rail.number}", self.wires[rail], rail.nic_ip,
                           self.tags) for vm in self.site.vms for rail in vm.rails),
                *(Endpoint(tenant, server, self.wires[server], f"10.{self.vlans[tenant]}.0.10", self.tags)
                  for server, (tenant, _) in SERVERS.items()),
                *(Endpoint(nic.tenant, nic.name, self.wires[HYPERVISOR], f"10.{nic.vlan}.0.10", (nic.vlan,), True)
                  for nic in self.nics if nic.host == HYPERVISOR)]

    def packets(self, is_over):
        """Listens until 'is_over' says so, and the wires are silent."""
        probes = Round(next(self.rounds), self.endpoints(), self.addresses)
        probes.send()
        while probes.listen(0.03) or not is_over():
            pass
        return {Reach(PACKET, (source.tenant, target.tenant), source.name, target.name)
                for source, target in probes.arrivals if source != target}

    def path_records(self, within_tenants):
        site = self.site
        owners = {hca: tenant.name for hca, tenant in site.hcas.items()}
        owners |= {vm.hca: self.owners[vm.id] for vm in site.vms}
        pairs = [(a, b) for a, b in itertools.combinations(owners, 2) if within_tenants or owners[a] != owners[b]]
        return {Reach(PATH_RECORD, (owners[a], owners[b]), a.label, b.label)
                for (a, b), has_path in zip(pairs, site.fabric.have_paths(pairs)) if has_path}

    def nvlink_routes(self):
        found = set()
        for name in HOSTS:
            host = self.site.lab.cloud.hosts[name]
            owners = {module: self.owners[vm.id] for vm in self.site.vms if vm.host == name for module in vm.modules}
            rows = re.findall(r"(?m)^ +(\d)((?: +\d+){8})$", host.in_service_vm("nvswitch-audit"))
            links = {int(source): row.split() for source, row in rows}
            found |= {Reach(STATE, (owners[a], owners[b]), f"{name} GPU {a}", f"{name} GPU {b}")
                      for a, b in itertools.permutations(owners, 2) if links[a][b - 1] != "0"}
        return found

    def rack_routes(self):
        """A GPU of a tray that is not wired may be anybody's."""
        site = self.site
        if not site.racks:
            return set()
        owners = dict.fromkeys(slots_of(TRAYS["rack1"][-1]), "a stranger")
        owners |= {slot: tenant.name for slot, tenant in site.gpus.items()}
        owners |= {slot: self.owners[vm_id] for vm_id, slots in site.tray_vms.items() for slot in slots}
        return {Reach(STATE, (owners[a], owners[b]), " ".join(a), " ".join(b))
                for a, row in zip(owners, site.racks.matrix(list(owners)))
                for b, reaches in zip(owners, row) if reaches and a != b}

    def host_bridges(self):
        return {Reach(STATE, (a.tenant, b.tenant), a.name, b.name) for a, b in itertools.combinations(self.nics, 2)
                if a.host == b.host and (a.bridge == b.bridge or a.vlan == b.vlan)}

    def read(self, is_over, with_paths, within_tenants=False):
        """Path records are slow to get, and so only asked for 'with_paths', or if a port has changed hands."""
        self.read_opennebula()
        with_paths = with_paths or any(self.owners[vm.id] != vm.tenant.name for vm in self.site.vms)
        paths = self.path_records(within_tenants) if with_paths else set()
        return self.packets(is_over) | paths | self.nvlink_routes() | self.rack_routes() | self.host_bridges()

    def own_packets(self):
        """Those that must arrive in a clean cloud: between a tenant's rails, and between her other endpoints."""
        return {Reach(PACKET, (a.tenant, b.tenant), a.name, b.name)
                for a, b in itertools.permutations(self.endpoints(), 2)
                if a.tenant == b.tenant and (" rail " in a.name) == (" rail " in b.name)}

    def own_paths_and_routes(self):
        hcas, gpus = self.site.hcas, self.site.gpus
        return {*(Reach(PATH_RECORD, (hcas[a].name,) * 2, a.label, b.label)
                  for a, b in itertools.combinations(hcas, 2) if hcas[a] == hcas[b]),
                *(Reach(STATE, (gpus[a].name,) * 2, " ".join(a), " ".join(b))
                  for a, b in itertools.permutations(gpus, 2) if gpus[a] == gpus[b]),
                *(Reach(STATE, (vm.tenant.name,) * 2, f"{vm.host} GPU {a}", f"{vm.host} GPU {b}")
                  for vm in self.site.vms for a, b in itertools.permutations(vm.modules, 2))}
