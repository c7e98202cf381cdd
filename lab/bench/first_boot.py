"""VMs that go through the scheduler's real driver, to the lab's two hosts."""
import random
import time
from collections import Counter

from lab.bench.fleet import Fleet
from lab.bench.measure import Figures, settle
from lab.cloud import generic_template
from lab.node import wait_for

VMS = 100
SHARES = {1: 40, 2: 25, 4: 20, 8: 15}


def first_boot(fleet: Fleet) -> Figures:
    """They come in bursts of up to four.  Random VMs end until a burst fits."""
    cloud, one, chance = fleet.cloud, fleet.one, random.Random(1)
    running: list[int] = []
    records: list[int] = []
    seconds = 0.0

    def end(vm_id: int) -> None:
        running.remove(vm_id)
        one.call("vm.action", "terminate-hard", vm_id)
        one.wait(vm_id, "DONE")

    def fits(sizes: list[int]) -> bool:
        job = ",".join(f"{count}x{size}" for size, count in Counter(sizes).items())
        return cloud.onefabric("capacity", "--fit", job, check=False).returncode == 0

    fleet.configure()
    while len(records) < VMS:
        count = min(chance.randint(1, 4), VMS - len(records))
        sizes = sorted(chance.choices(list(SHARES), list(SHARES.values()), k=count), reverse=True)
        while running and not fits(sizes):
            end(chance.choice(running))
        if not fits(sizes):
            continue
        began = time.monotonic()
        burst = [cloud.request("alice", generic_template(size, size, "alice-ns")) for size in sizes]
        wait_for(lambda: all(map(cloud.runs, burst)), f"VMs {burst} to run", 300)
        seconds += (time.monotonic() - began) * count
        running += burst
        records += [len(one.info("vm", vm_id).findall("HISTORY_RECORDS/HISTORY")) for vm_id in burst]
    for vm_id in list(running):
        end(vm_id)
    settle(fleet)
    yield "first_boot", records.count(1) / VMS, 0.99
    yield "first_boot_seconds", seconds / VMS, None
