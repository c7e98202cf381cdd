"""What the cases share."""
import statistics
import time
from typing import Iterator, Optional, Sequence

from lab import faults
from lab.bench.fleet import Fleet, Machine
from lab.node import sh, wait_for

APPLY_SECONDS = 5
SET_SECONDS = 1.2
WITH_NIC = 'NIC=[NETWORK="alice-ns"]\n'

# A name, its value, and the most that it may be.
Figures = Iterator[tuple[str, float, Optional[float]]]


def timed(command: Sequence[object], times: int = 1) -> float:
    def once() -> float:
        start = time.monotonic()
        sh(*command, timeout=1200)
        return time.monotonic() - start

    return statistics.median(once() for _ in range(times))


def slow_leaves(fleet: Fleet, seconds: float) -> None:
    for leaf in fleet.leaves:
        faults.turn_on(leaf.name, "apply-delay", seconds)


def enter(fleet: Fleet, vm_id: int, state: str) -> None:
    fleet.one.server.lab.enter(vm_id, state)


def settle(fleet: Fleet) -> None:
    wait_for(fleet.cloud.frontend.is_idle, "the state hooks", 900)


def real_host(fleet: Fleet) -> Machine:
    return Machine(fleet.cloud.host_ids["gpu01"], "gpu01", fleet.cloud.hosts["gpu01"].node, [])
