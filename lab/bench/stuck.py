"""A boot beside hosts and a leaf that hang."""
import statistics
import subprocess

from lab import faults
from lab.bench.fleet import HOSTS_PER_UNIT, RAILS, Fleet, Machine
from lab.bench.measure import APPLY_SECONDS, WITH_NIC, Figures, enter, settle, slow_leaves, timed
from lab.cloud import vm_template
from lab.layout import GPU_BUSES
from lab.node import LabError, wait_for
from lab.standins import paper_host

HUNG_HOSTS = 10
RUNS = 3
# The last rail's leaf is the one that hangs.
ON_HEALTHY_LEAVES = vm_template(GPU_BUSES, RAILS[:-1], vnet="") + WITH_NIC
ON_HUNG_LEAF = vm_template(GPU_BUSES, RAILS[-1:], vnet="") + WITH_NIC


def boot(fleet: Fleet, host: Machine, template: str, vms: list[int]) -> list[str]:
    """Adds a VM in BOOT to 'vms', and returns the command that runs its gate."""
    fleet.authorise(host)
    vms.append(fleet.place("alice", host, template, "BOOT"))
    return fleet.hook_script(host, vms[-1], "pre", "gate")


def end(fleet: Fleet, vms: list[int]) -> None:
    slow_leaves(fleet, 0)
    while vms:
        enter(fleet, vms.pop(), "DONE")
    settle(fleet)


def stuck_neighbour(fleet: Fleet) -> Figures:
    """The hung hosts' libvirt is frozen, and their hooks need the same leaves as the boot that is timed."""
    hosts = fleet.grow(HOSTS_PER_UNIT)
    healthy, waiting, hung = hosts[:RUNS], hosts[RUNS], hosts[-HUNG_HOSTS:]
    leaf = fleet.leaves[len(RAILS) - 1]
    vms: list[int] = []
    alone = []
    for host in healthy:
        slow_leaves(fleet, APPLY_SECONDS)
        alone.append(timed(boot(fleet, host, ON_HEALTHY_LEAVES, vms)))
        end(fleet, vms)

    slow_leaves(fleet, APPLY_SECONDS)
    faults.turn_on(leaf.name, "hung")
    for host in hung:
        fleet.note(f"{host.name}.hangs", True)
    commands = [boot(fleet, waiting, ON_HUNG_LEAF, vms), *(boot(fleet, host, ON_HEALTHY_LEAVES, vms) for host in hung)]
    hooks = [subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for command in commands]
    try:
        wait_for(lambda: all(fleet.node.path(f"{paper_host.DIRECTORY}/{host.name}.hanging").exists() for host in hung),
                 "the hooks to reach the hung hosts")
        beside = [timed(boot(fleet, host, ON_HEALTHY_LEAVES, vms)) for host in healthy]
        if any(hook.poll() is not None for hook in hooks):
            raise LabError("a hook that was to hang had ended before the boots did")
    finally:
        faults.turn_off(leaf.name, "hung")
        slow_leaves(fleet, 0)
        for host in hung:
            fleet.note(f"{host.name}.hangs", False)
        for hook in hooks:
            hook.wait(600)
    end(fleet, vms)
    yield "stuck_neighbour", statistics.median(beside) / statistics.median(alone), 1.3
    yield "stuck_neighbour_worst", max(beside) / statistics.median(alone), None
