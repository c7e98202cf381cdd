"""NVL72 racks through the real gate and hooks, against gRPC with mTLS.  The switches' state is the judge."""
import json

from lab import faults
from lab.layout import TRAYS
from lab.racks import Racks, slots_of, tray_template
from lab.standins.nmxc.domain import NO_NVLINK
from scene import DELETE

# The GPUs of the first trays of each rack.
A, B = (slots_of(tray) for tray in TRAYS["rack1"][:2])
X = slots_of(TRAYS["rack2"][0])
TENANTS = ["erin", "frank"]


class Floor:
    """Racks that are set up, and the tenants erin and frank."""

    def __init__(self, lab, trays, racks):
        self.lab, self.racks = lab, Racks(lab.cloud, trays, racks)
        self.rack1 = self.racks.switches["rack1"]
        known = self.documents()
        lab.undo.callback(self.clear, known)
        lab.run_on = "frontend"
        lab.configure("")
        self.racks.set_up()
        lab.configure("")
        for name in TENANTS:
            if f"<NAME>{name}</NAME>" not in lab.one.call("userpool.info"):
                lab.cloud.add_user(name)
            lab.afterwards.callback(lab.one.call, "vn.delete", lab.cloud.add_vnet(f"{name}-ns", name))
            lab.onefabric("tenant", "create", name, "--planes", "nvlink", "--vnet", f"{name}-ns")

    def documents(self):
        return {int(node.findtext("ID")) for kind in (7100, 7102)
                for node in self.lab.one.xml("documentpool.info", -2, -1, -1, kind)}

    def clear(self, known):
        faults.clear()
        self.lab.delete_vms()
        for number in self.documents() - known:
            self.lab.one.call("document.delete", number)
        self.racks.take_away()

    def launch(self, user, slots):
        self.lab.vms.append(self.lab.cloud.launch(user, slots[0].tray, tray_template(slots, f"{user}-ns")))
        return self.lab.vms[-1]

    def state(self, vm_id):
        return self.lab.one.wait(vm_id, "RUNNING", "BOOT_FAILURE")

    def boot(self, user, slots):
        assert self.state(vm_id := self.launch(user, slots)) == "RUNNING", self.rack1.log()[-2000:]
        return vm_id

    def refused(self, user, slots):
        """Returns why."""
        assert self.state(vm_id := self.launch(user, slots)) == "BOOT_FAILURE"
        assert f"one-{vm_id}" not in self.racks.trays[slots[0].tray].domains()
        told = self.lab.told(vm_id)
        self.delete(vm_id)
        return told

    def delete(self, vm_id):
        self.lab.one.call("vm.recover", vm_id, DELETE)
        self.lab.settle()

    def stop(self, *vms):
        for vm_id in vms:
            self.lab.one.call("vm.action", "terminate-hard", vm_id)
        for vm_id in vms:
            self.lab.one.wait(vm_id, "DONE")
        self.lab.settle()

    def assert_islands(self, *islands):
        assert self.racks.islands() == sorted(islands)

    def verify(self):
        result = self.lab.onefabric("verify", "--json", check=False)
        return result.returncode, json.loads(result.stdout)


def test_two_tenants_share_a_rack_and_a_tray(lab):
    floor = Floor(lab, trays=2, racks=2)
    floor.assert_islands()
    erins = [floor.launch("erin", slots) for slots in (A, B[:2], X)]
    franks = floor.launch("frank", B[2:])
    assert {floor.state(vm_id) for vm_id in [*erins, franks]} == {"RUNNING"}
    floor.assert_islands(A + B[:2], B[2:], X)
    lab.settle()
    assert floor.verify()[0] == 0

    with floor.rack1.edit() as domain:
        domain.move(B[2].gpu(domain), domain.partition_of(A[0].gpu(domain)))
    status, report = floor.verify()
    assert status == 1 and any(sorted(leak["tenants"]) == TENANTS for leak in report["proof"]["leaks"])
    lab.onefabric("sync", "--yes")
    floor.assert_islands(A + B[:2], B[2:], X)

    floor.stop(*erins)
    floor.assert_islands(B[2:])
    floor.stop(franks)
    floor.assert_islands()
    assert floor.verify()[0] == 0


def test_each_fault_of_a_rack_is_outlasted_or_named(lab):
    floor = Floor(lab, trays=1, racks=1)
    for count, fault in enumerate(["leader", "reply-cut", "timeout"], 1):
        faults.turn_on("rack1", fault, 1 if fault == "leader" else "once")
        floor.boot("erin", A[count - 1:count])
        floor.assert_islands(A[:count])
        assert fault == "leader" or faults.get("rack1", fault) is None
        lab.settle()
    # No write was sent twice.
    assert floor.rack1.read().writes == ["DeletePartition", "CreatePartition", *["AddGpusToPartition"] * 2]

    with floor.rack1.edit() as domain:
        hog = domain.spend_multicast()
    assert "multicast" in floor.refused("frank", A[3:])
    with floor.rack1.edit() as domain:
        domain.delete(hog)
        A[3].gpu(domain).health = NO_NVLINK
    assert "no NVLink" in floor.refused("frank", A[3:])
    floor.assert_islands(A[:3])

    with floor.rack1.edit() as domain:
        domain.factory_reset()
    status, report = floor.verify()
    assert status == 1 and report["proof"]["leaks"]
    floor.racks.remove_default_partition("rack1")
    lab.onefabric("sync", "--yes", check=False)
    floor.assert_islands(A[:3])

    floor.stop(*lab.vms[:3])
    with floor.rack1.edit() as domain:
        domain.replace_tray(0)
    assert "replaced" in floor.refused("frank", A)
    floor.racks.import_tray(A[0].tray, "--yes")
    floor.boot("frank", A)
    floor.assert_islands(A)
