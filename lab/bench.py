"""python3 -m lab.bench [--json] [NAME...]: each case beside its baseline.  docs/performance.md has the method."""
import argparse
import json
import random
import shlex
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Iterator, Optional, Sequence

from lab import faults, layout, service_vm
from lab.cloud import Cloud, vm_template
from lab.fleet import HOSTS_PER_UNIT, RAILS, WHOLE_HOST, Fleet, Machine
from lab.node import LabError, sh, wait_for
from lab.sandbox import CHECKOUT
from lab.standins.nvue.client import SOCKET
from lab.standins.nvue.config import Tree
from lab.standins.oned.drivers import REMOTES

APPLY_SECONDS = 5
DRIVER_THREADS = 15
WITH_NIC = 'NIC=[NETWORK="alice-ns"]\n'

# A name, its value, and the most that it may be.
Figures = Iterator[tuple[str, float, Optional[float]]]


def timed(command: Sequence[object], times: int = 1) -> float:
    def once() -> float:
        start = time.monotonic()
        sh(*command, timeout=1200)
        return time.monotonic() - start

    return statistics.median(once() for _ in range(times))


def repeated(command: list[str], times: int) -> list[str]:
    """So that entering the machine, which the last word follows, does not count."""
    return [*command[:-1], f"for i in $(seq {times}); do\n{command[-1]}\ndone >/dev/null"]


def slow_leaves(fleet: Fleet, seconds: float) -> None:
    for leaf in fleet.leaves:
        faults.turn_on(leaf.name, "apply-delay", seconds)


def enter(fleet: Fleet, vm_id: int, state: str) -> None:
    fleet.one.server.lab.enter(vm_id, state)


def settle(fleet: Fleet) -> None:
    wait_for(fleet.cloud.frontend.is_idle, "the state hooks", 900)


def real_host(fleet: Fleet) -> Machine:
    return Machine(fleet.cloud.host_ids["gpu01"], "gpu01", fleet.cloud.hosts["gpu01"].node, [])


def best_script(fleet: Fleet, patch: Tree) -> float:
    """All leaves at once, one login and one patch each, straight to nvued; no lock and no read-back."""
    remote = f"""api() {{
            curl -sf --unix-socket {SOCKET} -X "$1" "http://localhost/nvue_v1$2" ${{3:+-d "$3"}}
        }}
        rev=$(api POST /revision | cut -d'"' -f2)
        api PATCH "/?rev=$rev" {shlex.quote(json.dumps(patch))} || exit
        api PATCH "/revision/$rev" '{{"state": "apply"}}' || exit
        until api GET "/revision/$rev" | grep -q applied; do sleep 0.1; done"""
    options = "-F /dev/null -i /etc/one/onefabric/leaf_key -o UserKnownHostsFile=/etc/one/onefabric/leaf_known_hosts"
    script = f"printf '%s\\n' \"$@\" | xargs -P0 -I@ ssh {options} -l onefabric @ {shlex.quote(remote)}"
    addresses = [leaf.node.address for leaf in fleet.leaves[:len(RAILS)]]
    return timed(fleet.frontend.argv(["sh", "-c", script, "sh", *addresses], "oneadmin"))


def attach(fleet: Fleet) -> Figures:
    host, times = real_host(fleet), {}
    fleet.grow(1)
    fleet.one.call("host.update", host.id, fleet.wiring(HOSTS_PER_UNIT - 1), 1)
    for run_on in "frontend", "host":
        fleet.configure(run_on)
        runs = []
        for _ in range(3):
            vm_id = fleet.place("alice", host, WHOLE_HOST + WITH_NIC, "BOOT")
            slow_leaves(fleet, APPLY_SECONDS)
            runs.append(timed(fleet.hook_script(host, vm_id, "pre", "gate", "post")))
            attached = fleet.leaves[0].state()["applied"]
            if "spx10100" not in attached["vrf"]:
                raise LabError("the VM was not attached")
            slow_leaves(fleet, 0)
            enter(fleet, vm_id, "DONE")
            settle(fleet)
        times[run_on] = statistics.median(runs)
    fleet.configure()

    parked, runs = [leaf.state()["applied"] for leaf in fleet.leaves], []
    port: Tree = {**attached["interface"]["swp32s1"], "link": {"state": {"down": None, "up": {}}}}
    patch = {"vrf": {"spx10100": attached["vrf"]["spx10100"]}, "interface": {"swp32s1": port}}
    slow_leaves(fleet, APPLY_SECONDS)
    for _ in range(3):
        runs.append(best_script(fleet, patch))
        for leaf, config in zip(fleet.leaves, parked):
            leaf.reset(config)
    slow_leaves(fleet, 0)
    fleet.one.call("host.update", host.id, layout.wiring(host.name), 1)
    yield "attach", times["frontend"] / APPLY_SECONDS, 1.15
    yield "attach_on_host", times["host"] / APPLY_SECONDS, 1.15
    yield "attach_over_script", max(times.values()) / statistics.median(runs), 1.1


def burst(fleet: Fleet) -> Figures:
    hosts, chance = fleet.grow(32), random.Random(1)
    for host in hosts:
        fleet.authorise(host)
    vms = [(host, fleet.place("alice", host, WHOLE_HOST + WITH_NIC, "BOOT"), chance.uniform(0, 2)) for host in hosts]

    def start(host: Machine, vm_id: int, pause: float) -> None:
        timed(fleet.hook_script(host, vm_id, "pre", "gate"))
        time.sleep(pause)
        fleet.show_domain(host, vm_id, True)
        timed(fleet.hook_script(host, vm_id, "post"))
        enter(fleet, vm_id, "RUNNING")

    def stop(host: Machine, vm_id: int, pause: float) -> None:
        enter(fleet, vm_id, "SHUTDOWN")
        time.sleep(pause)
        fleet.show_domain(host, vm_id, False)
        timed(fleet.hook_script(host, vm_id, "clean"))
        enter(fleet, vm_id, "DONE")

    slow_leaves(fleet, APPLY_SECONDS)
    for name, step, wanted in ("burst", start, len(vms)), ("burst_stop", stop, 0):
        before, began = [(leaf.state()["applies"], leaf.logins()) for leaf in fleet.leaves], time.monotonic()
        with ThreadPoolExecutor(DRIVER_THREADS) as pool:
            list(pool.map(lambda vm: step(*vm), vms))
        yield f"{name}_seconds", time.monotonic() - began, None
        settle(fleet)
        for leaf in fleet.leaves[:len(RAILS)]:
            if sum(port.get("vrf") == "spx10100" for port in leaf.state()["applied"]["interface"].values()) != wanted:
                raise LabError(f"after {name}, {leaf.name} does not have {wanted} ports attached")
        yield name, max(leaf.state()["applies"] - old for leaf, (old, _) in zip(fleet.leaves, before)), 6
        yield f"{name}_logins", max(leaf.logins() - old for leaf, (_, old) in zip(fleet.leaves, before)), 50
    slow_leaves(fleet, 0)


def plain_vm(fleet: Fleet) -> Figures:
    host = real_host(fleet)
    vm_id = fleet.place("alice", host, vm_template() + WITH_NIC, "BOOT")
    ours = timed(repeated(fleet.hook_script(host, vm_id, "pre", "gate", "post", "clean"), 50))
    ruby = timed(repeated(host.node.argv(["sh", "-ec", "ruby -e 'require \"rexml/document\"'"], "oneadmin"), 50))
    enter(fleet, vm_id, "DONE")
    yield "plain_vm", ours / ruby, 1


def probe(fleet: Fleet) -> Figures:
    health = ("systemctl show -p LoadState,ActiveState,SubState,Result,UnitFileState nvidia-fabricmanager; "
              "tail -c 262144 /var/log/fabricmanager.log | grep -aE 'Successfully configured|ERROR' | tail -n 300")
    script = f"""virsh() {{ real-virsh -q -c qemu:///system "$@"; }}
        agent() {{ virsh qemu-agent-command {service_vm.NAME} "{{\\"execute\\": \\"$1\\", \\"arguments\\": $2}}"; }}
        run() {{
            pid=$(agent guest-exec "$1" | tr -dc 0-9)
            until reply=$(agent guest-exec-status "{{\\"pid\\": $pid}}"); [ "${{reply#*exited?:true}}" != "$reply" ]
            do :; done
            echo "$reply" | sed 's/.*"out-data":"\\([^"]*\\)".*/\\1/' | base64 -d
        }}
        virsh domstate {service_vm.NAME}; lspci -nk -d 10de:; sudo dmidecode -t 9,41\n""" + "".join(
        f"run {shlex.quote(json.dumps({'path': '/bin/sh', 'arg': ['-c', line], 'capture-output': True}))}\n"
        for line in ("nv-partitioner -o 0 -f csv", health))
    node = real_host(fleet).node
    ours, scripted = (timed(repeated(node.argv(["sh", "-ec", text], "oneadmin"), 5), 3)
                      for text in (f"{REMOTES}/im/kvm-probes.d/host/system/onefabric | grep READY", script))
    yield "probe", ours / scripted, 0.5
    yield "probe_seconds", ours / 5, None


def on_hosts(fleet: Fleet, command: str, hosts: list[Machine], *before: str) -> list[str]:
    words = [*before, "onefabric", *command.split(), *(f"--host={host.id}" for host in hosts)]
    return fleet.frontend.argv(words, "oneadmin")


def fanout(fleet: Fleet) -> Figures:
    hosts = fleet.grow(HOSTS_PER_UNIT)
    fleet.note("delay.print-partitions", 2)
    yield "fanout", timed(on_hosts(fleet, "list", hosts), 3) / timed(on_hosts(fleet, "list", hosts[:1]), 3), 2


def growth(fleet: Fleet) -> Figures:
    """Each host runs one VM, and each tenant has four."""
    done, costs = 0, []
    for count in 102, 1024:
        hosts = fleet.grow(count)
        for number, host in list(enumerate(hosts))[done:]:
            user = f"user{number // 4}"
            if number % 4 == 0:
                fleet.cloud.add_user(user)
                vnet = fleet.cloud.add_vnet(user, user, f'SPX_VNI="{20000 + number}"')
                fleet.cloud.onefabric("tenant", "create", user, "--vnet", vnet)
            fleet.show_domain(host, fleet.place(user, host, WHOLE_HOST, "RUNNING"), True)
        done = count
        timed(on_hosts(fleet, "sync --yes", hosts))
        seconds = timed(on_hosts(fleet, "verify", hosts, "time", "-o", "/tmp/cost", "-f", "%U %S %M"))
        user_time, system_time, kilobytes = map(float, fleet.frontend.path("/tmp/cost").read_text().split())
        costs.append(user_time + system_time)
    yield "growth", costs[1] / costs[0], 12
    yield "memory_mb", kilobytes / 1024, 400
    yield "verify_cpu_seconds", costs[1], None
    yield "verify_seconds", seconds, None


CASES: dict[Callable[[Fleet], Figures], list[str]] = {
    plain_vm: ["plain_vm"], probe: ["probe"], attach: ["attach"], burst: ["burst", "burst_stop"], fanout: ["fanout"],
    growth: ["growth", "memory_mb"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("names", nargs="*", metavar="NAME")
    options = parser.parse_args()
    placement = [name for name in options.names if name.startswith("placement")]
    if unknown := set(options.names) - set(placement).union(*CASES.values()):
        parser.error(f"there is no figure {unknown.pop()}; name none to see all")

    figures, met = {}, True
    if placement or not options.names:
        result = sh(CHECKOUT / "build/release/bench/placement", "--json", *placement, check=False, timeout=600)
        figures, met = json.loads(result.stdout or sys.exit(result.stderr)), result.returncode == 0
    cases = [case for case, names in CASES.items() if not options.names or set(names) & set(options.names)]
    fleet = Fleet(Cloud.start()) if cases else None
    for case in cases:
        assert fleet
        print(f"Measuring {case.__name__}...", file=sys.stderr, flush=True)
        for name, value, target in case(fleet):
            figures[name] = {"value": round(value, 3), "target": target}
            met &= target is None or value <= target
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        for name, figure in figures.items():
            bound = "least" if name.startswith("placement") else "most"
            note = f"  (at {bound} {figure['target']:g})" if figure["target"] else ""
            print(f"{name:30} {figure['value']:.4f}{note}")
        if cases:
            print(f"A leaf's apply is assumed to take {APPLY_SECONDS} s.")
    sys.exit(not met)


if __name__ == "__main__":
    main()
