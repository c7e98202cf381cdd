"""Many VMs that start or stop together."""
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Iterator

from lab import layout
from lab.bench.fleet import RAILS, WHOLE_HOST, Fleet, Machine
from lab.bench.measure import APPLY_SECONDS, WITH_NIC, Figures, enter, settle, slow_leaves, timed
from lab.cloud import vm_template
from lab.node import LabError

BURST = 32
DRIVER_THREADS = 15
COUNTED_RELOAD = "reload_command = echo reload >>/tmp/reloads; pkill -HUP -x opensm\n"


def waves(fleet: Fleet, user: str, template: str) -> Iterator[tuple[str, bool, Callable[[], object]]]:
    """For 32 VMs that start, and then stop: the ending of a figure's name, whether they will run, and what does it."""
    hosts, chance = fleet.grow(BURST), random.Random(1)
    for host in hosts:
        fleet.authorise(host)
    vms = [(host, fleet.place(user, host, template, "BOOT"), chance.uniform(0, 2)) for host in hosts]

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

    with ThreadPoolExecutor(DRIVER_THREADS) as pool:
        yield "", True, lambda: list(pool.map(lambda vm: start(*vm), vms))
        yield "_stop", False, lambda: list(pool.map(lambda vm: stop(*vm), vms))


def burst(fleet: Fleet) -> Figures:
    for ending, running, run in waves(fleet, "alice", WHOLE_HOST + WITH_NIC):
        slow_leaves(fleet, APPLY_SECONDS)
        name, wanted, most_applies = f"burst{ending}", BURST * running, 3 if running else 6
        before, began = [(leaf.state()["applies"], leaf.logins()) for leaf in fleet.leaves], time.monotonic()
        run()
        yield f"{name}_seconds", time.monotonic() - began, None
        settle(fleet)
        for leaf in fleet.leaves[:len(RAILS)]:
            if sum(port.get("vrf") == "spx10100" for port in leaf.state()["applied"]["interface"].values()) != wanted:
                raise LabError(f"after {name}, {leaf.name} does not have {wanted} ports attached")
        yield name, max(leaf.state()["applies"] - old for leaf, (old, _) in zip(fleet.leaves, before)), most_applies
        yield f"{name}_logins", max(leaf.logins() - old for leaf, (_, old) in zip(fleet.leaves, before)), 50
    slow_leaves(fleet, 0)


def burst_infiniband(fleet: Fleet) -> Figures:
    """The hosts borrow the ports of the lab's servers."""
    cloud, fabric, hosts = fleet.cloud, fleet.cloud.infiniband(), fleet.grow(BURST)
    ports = [hca for hca in layout.HCAS if hca.host in layout.SERVERS and hca.number < 2][:BURST]
    address = layout.address(layout.HCA_BUSES[0])
    for host, hca in zip(hosts, ports):
        wiring = f'ONEFABRIC_IB_PORT=[SHORT_ADDRESS="{address}",GUID="{hca.guid:#018x}"]'
        fleet.one.call("host.update", host.id, wiring, 1)
    cloud.approve_wiring()
    cloud.add_user("erin")
    fabric.master.write("/tmp/reloads", "", 0o666)
    for backend, log, write in (("ufm", fabric.master.home / "ufm.log", "POST|PUT|DELETE"),
                                ("opensm", fabric.master.path("/tmp/reloads"), "reload")):
        fabric.describe(fabric.settings(backend) + COUNTED_RELOAD)
        fleet.configure()
        cloud.onefabric("tenant", "create", "erin", "--planes", "ib")
        template = vm_template(vnet="erin") + f'PCI=[SHORT_ADDRESS="{address}"]\n'
        for ending, running, run in waves(fleet, "erin", template):
            before = len(re.findall(write, log.read_text()))
            run()
            settle(fleet)
            if any((table[0] != 0x7fff) != running for table in fabric.tables(*ports)):
                raise LabError(f"after the burst{ending} with {backend}, a port has the wrong PKey")
            yield f"burst_{backend}{ending}", len(re.findall(write, log.read_text())) - before, None
        cloud.onefabric("tenant", "delete", "erin")
    fleet.frontend.run("rm", "-r", f"{fabric.directory}/fabrics")
    for host in hosts:
        fleet.one.call("host.update", host.id, "<T><ONEFABRIC_IB_PORT><![CDATA[]]></ONEFABRIC_IB_PORT></T>", 1)
    cloud.approve_wiring()
