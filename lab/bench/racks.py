"""One tenant's VMs boot together on all trays of a rack, and then stop."""
from lab.bench.fleet import Fleet
from lab.bench.measure import Figures, settle
from lab.node import LabError, wait_for
from lab.racks import Racks, slots_of, tray_template

TRAYS = 18


def nvl72_calls(fleet: Fleet) -> Figures:
    cloud, racks = fleet.cloud, Racks(fleet.cloud, trays=TRAYS, racks=1)
    cloud.install_settings(run_on="frontend")
    racks.set_up()
    cloud.install_settings(run_on="frontend")
    cloud.add_user("rita")
    cloud.onefabric("tenant", "create", "rita", "--planes", "nvlink")

    def count_writes() -> int:
        settle(fleet)
        return len(racks.switches["rack1"].read().writes)

    before = count_writes()
    vms = [cloud.launch("rita", tray, tray_template(slots_of(tray))) for tray in racks.trays]
    wait_for(lambda: all(map(cloud.runs, vms)), "the VMs of the rack to run", 900)
    booted = count_writes()
    if racks.islands() != [sorted(slot for tray in racks.trays for slot in slots_of(tray))]:
        raise LabError("after the boots, the rack's GPUs are not all in one partition")
    yield "nvl72_calls", booted - before, 4

    for vm_id in vms:
        fleet.one.call("vm.action", "terminate-hard", vm_id)
    for vm_id in vms:
        fleet.one.wait(vm_id, "DONE")
    stopped = count_writes()
    if racks.islands():
        raise LabError("after the VMs have ended, a GPU is still in a partition")
    yield "nvl72_calls_stop", stopped - booted, None
    cloud.onefabric("tenant", "delete", "rita")
    racks.take_away()
