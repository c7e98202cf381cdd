"""python3 -m lab.bench [--json] [NAME...]: each case beside its baseline."""
import argparse
import json
import sys
from typing import Callable

from lab.bench.attach import attach
from lab.bench.burst import burst, burst_infiniband
from lab.bench.first_boot import first_boot
from lab.bench.fleet import Fleet
from lab.bench.host import plain_vm, probe
from lab.bench.measure import APPLY_SECONDS, SET_SECONDS, Figures
from lab.bench.pod import pod_plan
from lab.bench.racks import nvl72_calls
from lab.bench.scale import fanout, growth
from lab.bench.stuck import stuck_neighbour
from lab.bench.watch import watch
from lab.cloud import Cloud
from lab.node import sh
from lab.sandbox import CHECKOUT

CASES: dict[Callable[[Fleet], Figures], list[str]] = {
    first_boot: ["first_boot"], nvl72_calls: ["nvl72_calls", "nvl72_calls_stop"],
    plain_vm: ["plain_vm"], probe: ["probe"], attach: ["attach"], burst: ["burst", "burst_stop"],
    stuck_neighbour: ["stuck_neighbour"],
    burst_infiniband: ["burst_ufm", "burst_opensm"], fanout: ["fanout"],
    growth: ["growth", "memory_mb", "proof_cost"], watch: ["period", "period_logins", "detect", "daemon_memory_mb"]}
# The figures whose target is the least that they may be.
FLOORS = ("placement", "first_boot", "nvl72_whole")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("names", nargs="*", metavar="NAME")
    options = parser.parse_args()
    placement = [name for name in options.names
                 if name.startswith(("placement", "job", "nvl72")) and name not in CASES[nvl72_calls]]
    if unknown := set(options.names) - {"pod_plan"}.union(placement, *CASES.values()):
        parser.error(f"there is no figure {unknown.pop()}; name none to see all")

    figures, met = {}, True
    if placement or not options.names:
        result = sh(CHECKOUT / "build/release/bench/placement", "--json", *placement, check=False, timeout=600)
        figures, met = json.loads(result.stdout or sys.exit(result.stderr)), result.returncode == 0
    cases = [case for case, names in CASES.items() if not options.names or set(names) & set(options.names)]
    fleet = Fleet(Cloud.start()) if cases else None
    measurements = {"pod_plan": pod_plan()} if not options.names or "pod_plan" in options.names else {}
    if fleet:
        measurements |= {case.__name__: case(fleet) for case in cases}
    for title, measured in measurements.items():
        print(f"Measuring {title}...", file=sys.stderr, flush=True)
        for name, value, target in measured:
            figures[name] = {"value": round(value, 3), "target": target}
            met &= target is None or (value >= target if name.startswith(FLOORS) else value <= target)
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        for name, figure in figures.items():
            bound = "least" if name.startswith(FLOORS) else "most"
            note = f"  (at {bound} {figure['target']:g})" if figure["target"] is not None else ""
            print(f"{name:40} {figure['value']:.4f}{note}")
        if cases:
            print(f"A leaf's apply is assumed to take {APPLY_SECONDS} s, and an 'nv set' {SET_SECONDS} s.")
    sys.exit(not met)


main()
