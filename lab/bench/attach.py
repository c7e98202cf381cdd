"""One VM's start, beside two scripts."""
import json
import shlex
import statistics

from lab import faults, layout
from lab.bench.fleet import HOSTS_PER_UNIT, RAILS, WHOLE_HOST, Fleet
from lab.bench.measure import (APPLY_SECONDS, SET_SECONDS, WITH_NIC, Figures, enter, real_host, settle, slow_leaves,
                               timed)
from lab.daemon import Daemon
from lab.node import LabError
from lab.standins.nvue.client import SOCKET
from lab.standins.nvue.config import Tree

LEAF_SSH = ("ssh -F /dev/null -i /etc/one/onefabric/leaf_key -l onefabric "
            "-o UserKnownHostsFile=/etc/one/onefabric/leaf_known_hosts")


def on_leaves(fleet: Fleet, remote: str, at_once: int) -> float:
    """The time of a script that attaches a port on each leaf, which is then undone."""
    leaves = fleet.leaves[:len(RAILS)]
    parked = [leaf.state()["applied"] for leaf in leaves]
    script = f"printf '%s\\n' \"$@\" | xargs -P{at_once} -I@ {LEAF_SSH} @ {shlex.quote(remote)}"
    addresses = [leaf.node.address for leaf in leaves]
    seconds = timed(fleet.frontend.argv(["sh", "-c", script, "sh", *addresses], "oneadmin"))
    for leaf, config in zip(leaves, parked):
        if leaf.state()["applied"]["interface"]["swp32s1"]["vrf"] != "spx10100":
            raise LabError(f"the script did not attach the port of {leaf.name}")
        leaf.reset(config)
    return seconds


def best_script(fleet: Fleet, patch: Tree) -> float:
    """All leaves at once, one login and one patch each, straight to nvued; no lock and no read-back."""
    remote = f"""api() {{
            curl -sf --unix-socket {SOCKET} -X "$1" "http://localhost/nvue_v1$2" ${{3:+-d "$3"}}
        }}
        rev=$(api POST /revision | cut -d'"' -f2)
        api PATCH "/?rev=$rev" {shlex.quote(json.dumps(patch))} || exit
        api PATCH "/revision/$rev" '{{"state": "apply"}}' || exit
        until api GET "/revision/$rev" | grep -q applied; do sleep 0.1; done"""
    return on_leaves(fleet, remote, len(RAILS))


def plain_script(fleet: Fleet, patch: Tree) -> float:
    """One leaf after the other, with a command for each setting."""
    def paths(tree: object) -> list[str]:
        if not isinstance(tree, dict) or not tree:
            return [f" {tree}" if tree else ""]
        return [f" {key}{rest}" for key, value in tree.items() if value is not None and key != "type"
                for rest in paths(value)]

    for leaf in fleet.leaves:
        faults.turn_on(leaf.name, "set-delay", SET_SECONDS)
    return on_leaves(fleet, "".join(f"nv set{path} && " for path in paths(patch)) + "nv config apply -y", 1)


def boot(fleet: Fleet) -> tuple[float, Tree]:
    """The median time of a VM's hooks and gate, and the configuration that they leave on a leaf."""
    host, runs = real_host(fleet), []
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
    return statistics.median(runs), attached


def boot_with_daemon(fleet: Fleet) -> float:
    """It only reports, and only as it starts, so that it does not attach the VM before the gate asks."""
    with fleet.frontend.path(f"{fleet.cloud.frontend.etc}/onefabric.conf").open("a") as settings:
        settings.write("background_sync = report\nsync_interval = 3600\n")
    daemon = Daemon(fleet.cloud.frontend)
    daemon.start_for_hooks()
    try:
        seconds, _ = boot(fleet)
    finally:
        daemon.stop()
    if daemon.log.count("served hook:start") < 3:
        raise LabError(f"the daemon did not serve the gate: {daemon.log}")
    return seconds


def attach(fleet: Fleet) -> Figures:
    host, times = real_host(fleet), {}
    fleet.grow(1)
    fleet.one.call("host.update", host.id, fleet.wiring(HOSTS_PER_UNIT - 1), 1)
    fleet.cloud.approve_wiring()
    for run_on in "frontend", "host":
        fleet.configure(run_on)
        times[run_on], attached = boot(fleet)
    fleet.configure()
    with_daemon = boot_with_daemon(fleet)
    fleet.configure()

    port: Tree = {**attached["interface"]["swp32s1"], "link": {"state": {"down": None, "up": {}}}}
    patch = {"vrf": {"spx10100": attached["vrf"]["spx10100"]}, "interface": {"swp32s1": port}}
    slow_leaves(fleet, APPLY_SECONDS)
    best, plain = statistics.median(best_script(fleet, patch) for _ in range(3)), plain_script(fleet, patch)
    slow_leaves(fleet, 0)
    fleet.one.call("host.update", host.id, layout.wiring(host.name), 1)
    fleet.cloud.approve_wiring()
    yield "attach", times["frontend"] / APPLY_SECONDS, 1.05
    yield "attach_on_host", times["host"] / APPLY_SECONDS, 1.05
    yield "attach_with_daemon", with_daemon / APPLY_SECONDS, 1.05
    yield "attach_by_script", best / APPLY_SECONDS, None
    yield "attach_over_script", max(times.values()) / best, 1.1
    yield "attach_over_plain_script", max(times.values()) / plain, None
