"""What every host pays: the hooks of an ordinary VM, and the probe."""
import json
import re
import shlex

from lab import service_vm
from lab.bench.fleet import Fleet
from lab.bench.measure import WITH_NIC, Cost, Figures, cost, enter, real_host, timed
from lab.cloud import vm_template
from lab.hypervisor import Hypervisor
from lab.standins.oned.drivers import REMOTES

KNOWN = "/var/lib/one/onefabric/known"


def repeated(command: list[str], times: int) -> list[str]:
    """So that entering the machine, which the last word follows, does not count."""
    return [*command[:-1], f"for i in $(seq {times}); do\n{command[-1]}\ndone >/dev/null"]


def plain_vm(fleet: Fleet) -> Figures:
    host = real_host(fleet)
    vm_id = fleet.place("alice", host, vm_template() + WITH_NIC, "BOOT")
    ours = timed(repeated(fleet.hook_script(host, vm_id, "pre", "gate", "post", "clean"), 50))
    ruby = timed(repeated(host.node.argv(["sh", "-ec", "ruby -e 'require \"rexml/document\"'"], "oneadmin"), 50))
    enter(fleet, vm_id, "DONE")
    yield "plain_vm", ours / ruby, 1


def guest_cpu_seconds(host: Hypervisor) -> float:
    report = host.virsh("dominfo", service_vm.NAME).stdout
    return float(re.findall(r"CPU time: +([\d.]+)s", report)[0])


def probe_cost(host: Hypervisor, script: str) -> tuple[Cost, float]:
    """Of one run, and the CPU time of the Service VM meanwhile."""
    runs, before = 15, guest_cpu_seconds(host)
    total = cost(host.node, repeated(["sh", "-ec", script], runs))
    guest = (guest_cpu_seconds(host) - before) / runs
    return total._replace(seconds=total.seconds / runs, cpu_seconds=total.cpu_seconds / runs), guest


def probe(fleet: Fleet) -> Figures:
    """On a host that the daemon watches, on one that knows only the list of its last change, and on one that knows
    nothing."""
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
    host = fleet.cloud.hosts[real_host(fleet).name]
    run = f"{REMOTES}/im/kvm-probes.d/host/system/onefabric | grep READY"
    # As in each period of the daemon.
    host.node.run(f"{REMOTES}/onefabric/host", "serve", user="oneadmin",
                  stdin=json.dumps({"version": 1, "action": "audit", "arguments": {}, "timeout": 60}) + "\n")
    costs = {"probe": probe_cost(host, run),
             "probe_after_change": probe_cost(host, f"rm {KNOWN}/reading-health; {run}"),
             "probe_unknown": probe_cost(host, f"rm -r {KNOWN}; {run}"),
             "probe_script": probe_cost(host, script)}
    for name, target in ("probe", 0.5), ("probe_after_change", None), ("probe_unknown", None):
        yield name, costs[name][0].seconds / costs["probe_script"][0].seconds, target
    for name, (spent, guest) in costs.items():
        yield f"{name}_seconds", spent.seconds, None
        yield f"{name}_cpu_seconds", spent.cpu_seconds, None
        yield f"{name}_guest_seconds", guest, None
