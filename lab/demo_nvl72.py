"""Two tenants across the trays of one NVL72 rack, from its delivery until all is parked.  Every step is checked."""
import sys

from lab.cloud import VNIS, Cloud, vm_template
from lab.demo import expect
from lab.layout import RACKS, TRAYS
from lab.node import LabError, wait_for
from lab.racks import ANY_GPU, Racks, Slot, slots_of

RACK = RACKS[0]
# Tenant, tray and number of GPUs.  The second tray is shared, and two GPUs of the fourth stay idle.
REQUESTS = [("alice", 0, 4), ("alice", 1, 2), ("bob", 1, 2), ("bob", 2, 4), ("bob", 3, 2)]
HOSTS = TRAYS[RACK][:4]
SLOTS = [slot for tray in HOSTS for slot in slots_of(tray)]


def last_line(text: str) -> str:
    return text.splitlines()[-1]


def show_matrix(racks: Racks, owners: dict[Slot, str]) -> None:
    """GPUs of one owner must reach each other, and no others."""
    matrix = expect("who reaches whom", [[a in owners and owners[a] == owners.get(b) for b in SLOTS] for a in SLOTS],
                    lambda: racks.matrix(SLOTS))
    print(" " * 38 + "   ".join(tray.partition("-")[2].ljust(7) for tray in HOSTS).rstrip())
    for slot, row in zip(SLOTS, matrix):
        marks = ["#" if reached else "." for reached in row]
        print(f"   {slot.tray} {slot.address} {owners.get(slot, 'idle'):8} "
              + "   ".join(" ".join(marks[first:first + 4]) for first in range(0, len(marks), 4)))


def set_up(cloud: Cloud, racks: Racks) -> None:
    print("1. A rack is delivered, and four of its trays become hosts.")
    cloud.set_up()
    racks.deliver()
    sizes = expect("the partitions of a fresh rack", [72], lambda: list(map(len, racks.islands())))
    print(f"   All {sizes[0]} GPUs are in one partition, so each reaches every other.")
    print("2. The operator registers the rack, imports each tray's GPUs, and removes that partition.")
    print("   onefabric fabric add:", last_line(racks.add_fabric(RACK)))
    for tray in HOSTS:
        print(f"   onefabric wiring import {tray}.csv:", last_line(racks.import_tray(tray)))
    print("   onefabric setup:", last_line(cloud.onefabric("setup", "--yes", user="root").stdout))
    cloud.onefabric("mode", "enforce")
    print("   onefabric fabric enforce:", last_line(racks.remove_default_partition(RACK)))
    expect("the partitions of an idle rack", 0, lambda: len(racks.islands()))
    for tenant in VNIS:
        print("  ", cloud.onefabric("tenant", "create", tenant, "--vnet", f"{tenant}-ns").stdout, end="")
    cloud.onefabric("sync", "--yes")


def deploy(cloud: Cloud, racks: Racks) -> dict[int, str]:
    print("3. The tenants start VMs on those trays, and share the second one.")
    vms = {cloud.request(tenant, vm_template(vnet=f"{tenant}-ns") + ANY_GPU * gpus
                         + f'SCHED_REQUIREMENTS="ID = {cloud.host_ids[HOSTS[tray]]}"\n'): tenant
           for tenant, tray, gpus in REQUESTS}
    for vm_id, tenant in vms.items():
        wait_for(lambda: cloud.runs(vm_id), f"VM {vm_id} to run", 120)
        slots = racks.slots_of_vm(vm_id)
        print(f"   VM {vm_id}  {tenant:5}  {slots[0].tray}  {' '.join(slot.address for slot in slots)}")
    return vms


def stop(cloud: Cloud, vms: dict[int, str], tenant: str) -> dict[int, str]:
    """Returns the VMs that are left."""
    going = [vm_id for vm_id, owner in vms.items() if owner == tenant]
    for vm_id in going:
        cloud.one.call("vm.action", "terminate", vm_id)
    for vm_id in going:
        cloud.one.wait(vm_id, "DONE")
    return {vm_id: owner for vm_id, owner in vms.items() if owner != tenant}


def tell(cloud: Cloud, racks: Racks) -> None:
    def show() -> None:
        show_matrix(racks, {slot: tenant for vm_id, tenant in vms.items() for slot in racks.slots_of_vm(vm_id)})
        print("   onefabric verify:", last_line(cloud.onefabric("verify").stdout))

    set_up(cloud, racks)
    vms = deploy(cloud, racks)
    print("4. The switches are asked which GPUs reach each other over NVLink (#). onefabric has no say in this.")
    show()
    print("5. alice's VMs are terminated, and bob's go on.")
    vms = stop(cloud, vms, "alice")
    show()
    print("6. bob's VMs are terminated.")
    stop(cloud, vms, "bob")
    expect("the partitions of an idle rack", 0, lambda: len(racks.islands()))
    print("   All GPUs of the rack are parked: none is in a partition.")
    print("   onefabric verify:", last_line(cloud.onefabric("verify").stdout))


def main() -> None:
    print("Starting the lab with a GB200 NVL72 rack, whose controller NMX-C is a stand-in...", flush=True)
    try:
        cloud = Cloud.start(stock=True, emulates=False)
        tell(cloud, Racks(cloud, len(HOSTS), racks=1))
    except LabError as error:
        sys.exit(f"The demo failed: {error}")


if __name__ == "__main__":
    main()
