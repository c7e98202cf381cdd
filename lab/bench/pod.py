"""How the cost of planning a pod grows."""
import resource
import statistics
import tempfile

from lab.bench.measure import Figures
from lab.node import sh
from lab.sandbox import CHECKOUT

HOSTS = 1024
RUNS = 9
PROGRAM = CHECKOUT / "build/release/cli/onefabric"


def cpu_seconds(*words: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    sh(PROGRAM, *words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def plan(hosts: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        return cpu_seconds("pod", "plan", "--hosts", f"gpu[0001-{hosts:04}]", "--out", directory)


def pod_plan() -> Figures:
    """The sizes take turns, so that a busy moment slows them all."""
    runs = [(cpu_seconds("--version"), plan(HOSTS // 10), plan(HOSTS)) for _ in range(RUNS)]
    start, tenth, whole = (statistics.median(run[column] for run in runs) for column in range(3))
    yield "pod_plan", whole / tenth, 12
    yield "pod_plan_after_start", (whole - start) / (tenth - start), 12
    yield "pod_plan_cpu_seconds", whole, None
