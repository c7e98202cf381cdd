"""What the cases share."""
import time
from typing import Iterator, NamedTuple, Optional, Sequence

from lab import faults
from lab.bench.fleet import Fleet, Machine
from lab.node import Node, sh, wait_for

APPLY_SECONDS = 8
SET_SECONDS = 1.2
WITH_NIC = 'NIC=[NETWORK="alice-ns"]\n'

# A name, its value, and its target.
Figures = Iterator[tuple[str, float, Optional[float]]]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(node: Node, command: Sequence[object], times: int = 1) -> Cost:
    """Of the median run. The CPU time is the command's and its children's, without the servers that they ask."""
    def once() -> Cost:
        sh(*node.argv(["time", "-o", "/tmp/cost", "-f", "%e %U %S %M", *command], "oneadmin"), timeout=1200)
        seconds, user_time, system_time, kilobytes = map(float, node.path("/tmp/cost").read_text().split())
        return Cost(seconds, user_time + system_time, kilobytes / 1024)

    return sorted(once() for _ in range(times))[times // 2]


def timed(command: Sequence[object]) -> float:
    start = time.monotonic()
    sh(*command, timeout=1200)
    return time.monotonic() - start


def slow_leaves(fleet: Fleet, seconds: float) -> None:
    for leaf in fleet.leaves:
        faults.turn_on(leaf.name, "apply-delay", seconds)


def enter(fleet: Fleet, vm_id: int, state: str) -> None:
    fleet.one.server.lab.enter(vm_id, state)


def settle(fleet: Fleet) -> None:
    wait_for(fleet.cloud.frontend.is_idle, "the state hooks", 900)


def real_host(fleet: Fleet) -> Machine:
    return Machine(fleet.cloud.host_ids["gpu01"], "gpu01", fleet.cloud.hosts["gpu01"].node, [])
