"""What tenants and operators ask of oned.  None of it is waited for."""
from contextlib import suppress

from hall import pci
from lab.cloud import VNIS
from lab.layout import GPU_BUSES, HOSTS, address, rails_of
from lab.node import LabError, wait_for
from lab.opennebula import state_of
from model.witness import PARTITIONS

# Few rails, so that they change hands often.
RAILS_IN_USE = 5
MOST_VMS = 8
MOST_IN_TRANSIT = 3
FAILED = {"terminate": 2, "retry": 3}
NEXT = {"RUNNING": {"poweroff": 4, "poweroff-hard": 2, "terminate-hard": 4, "suspend": 2, "halt": 2, "attach": 2,
                    "detach": 2, "delete": 1, "recreate": 0.3, "undeploy-hard": 0.5, "migrate": 0.5},
        "POWEROFF": {"resume": 5, "terminate": 2}, "SUSPENDED": {"resume": 5, "terminate": 2},
        "UNDEPLOYED": {"deploy": 3, "terminate": 1}, "PENDING": {"deploy": 1, "terminate": 3}, "HOLD": {"terminate": 1},
        "BOOT_FAILURE": FAILED, "BOOT_UNDEPLOY_FAILURE": FAILED}
RECOVERIES = {"retry": 2, "delete": 3, "recreate": 4}


class Lives:
    def __init__(self, witness, chance):
        self.witness, self.chance = witness, chance
        self.lab, self.one, self.cloud = witness.lab, witness.lab.one, witness.lab.cloud

    def states(self):
        states = {int(vm.findtext("ID")): state_of(vm) for vm in self.one.xml("vmpool.info", -2, -1, -1, -1)}
        self.lab.vms = list(states)
        return states

    def wait_for_room(self):
        wait_for(lambda: sum(state not in NEXT for state in self.states().values()) < MOST_IN_TRANSIT,
                 "a VM to end its step", 100)

    def running(self):
        """The running VMs, once oned is at rest and knows which they are."""
        def agreed():
            ids = [vm_id for vm_id, state in self.states().items() if state == "RUNNING"]
            domains = {name for host in self.cloud.hosts.values() for name in host.domains()}
            return self.cloud.frontend.is_idle() and domains == {f"one-{vm_id}" for vm_id in ids} and [ids]

        return [self.one.info("vm", vm_id) for vm_id in wait_for(agreed, "oned to know what runs", 120)[0]]

    def free(self, host):
        devices = self.one.info("host", self.cloud.host_ids[host]).findall("HOST_SHARE/PCI_DEVICES/PCI")
        return {device.findtext("SHORT_ADDRESS") for device in devices if device.findtext("VMID") == "-1"}

    def some(self, devices, free, most):
        devices = [device for device in devices if device.address in free]
        return self.chance.sample(devices, min(len(devices), self.chance.randint(most > 1, most)))

    def launch(self, user, host):
        free, tenant = self.free(host), self.witness.tenants[user]
        fitting = [modules for modules in PARTITIONS[1:] if all(address(GPU_BUSES[each]) in free for each in modules)]
        modules = self.chance.choice([*fitting, *[()] * 4])
        rails = self.some(rails_of(host)[:RAILS_IN_USE], free, 2)
        hcas = self.some([hca for hca in self.witness.ports if hca.host == host and tenant["pkey"]], free, 1)
        # Without a NIC, no network hook runs.
        vnet = self.chance.choice(["", *[self.vnet_of(user)] * 2])
        vm_id = self.lab.launch(user, sorted(modules), rails, host, vnet, extra=pci(*hcas))
        return f"VM {vm_id} of {user} on {host} with {modules} {rails} {hcas} {vnet}"

    def create(self):
        """Often on all hosts at once, as a job does."""
        hosts = self.chance.sample(HOSTS, self.chance.randint(1, len(HOSTS)))
        return [("create", self.launch(self.chance.choice(sorted(self.witness.tenants)), host)) for host in hosts]

    def change(self, vm_id, action):
        vm = self.one.info("vm", vm_id)
        # A VM whose devices went to another before its deployment has never had a host.
        host = vm.findtext("HISTORY_RECORDS/HISTORY[last()]/HOSTNAME")
        self.witness.release(vm_id)
        match action:
            case "halt":
                self.cloud.hosts[host].virsh("destroy", f"one-{vm_id}")
            case "attach":
                for rail in self.some(rails_of(host), self.free(host), 2)[:1]:
                    self.one.call("vm.attachnic", vm_id, f'PCI=[TYPE="NIC",SHORT_ADDRESS="{rail.address}",'
                                                         f'NETWORK="{self.vnet_of(vm.findtext("UNAME"))}"]')
            case "detach":
                self.one.call("vm.detachnic", vm_id, int(vm.findtext("TEMPLATE/PCI/NIC_ID", "-1")))
            case "migrate":
                self.one.call("vm.migrate", vm_id, self.cloud.host_ids[next(iter(set(HOSTS) - {host}))], False, False,
                              -1, 1)
            case "deploy":
                self.one.call("vm.deploy", vm_id, self.cloud.host_ids[self.chance.choice(HOSTS)], False, -1)
            case _ if action in RECOVERIES:
                self.one.call("vm.recover", vm_id, RECOVERIES[action])
            case _:
                self.one.call("vm.action", action, vm_id)

    def vnet_of(self, user):
        return f"{user}-ns" if user in VNIS else user

    def step(self):
        """Lists what was done and to what, which is nothing if oned refused it."""
        self.wait_for_room()
        states = {vm_id: state for vm_id, state in self.states().items()
                  if state in NEXT and (state != "RUNNING" or self.cloud.runs(vm_id))}
        with suppress(LabError):
            if self.chance.random() > len(self.lab.vms) / MOST_VMS:
                return self.create()
            if states:
                vm_id = self.chance.choice(sorted(states))
                [action] = self.chance.choices(*zip(*NEXT[states[vm_id]].items()))
                self.change(vm_id, action)
                return [(action, f"VM {vm_id}, which was {states[vm_id]}")]
        return []
