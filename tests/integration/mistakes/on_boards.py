"""Mistakes in a host's Service VM."""
from .kinds import kind

# The partitions of an H100 board that the site's VMs have, and those that cover both VMs of a host.
OWN = {(1, 3): 3, (2, 4): 4, (5, 7): 5, (6, 8): 6}
HALF = {"gpu01": 1, "gpu02": 2}
WHOLE = 0


def neighbours(site, chance):
    """The two VMs of a host."""
    host = chance.choice(list(HALF))
    return chance.sample([vm for vm in site.vms if vm.host == host], 2)


def deactivate(vm):
    return f"nv-partitioner -o 2 -p {OWN[tuple(vm.modules)]}"


@kind("service vm")
def one_partition_for_two(site, chance):
    a, b = neighbours(site, chance)
    site.in_service_vm(a.host, f"{deactivate(a)}; {deactivate(b)}; "
                               f"nv-partitioner -o 1 -p {chance.choice([WHOLE, HALF[a.host]])}")


@kind("service vm")
def partition_deactivated(site, chance):
    vm = chance.choice(site.vms)
    site.in_service_vm(vm.host, deactivate(vm))


@kind("service vm")
def partition_of_free_gpus(site, chance):
    host, other = chance.sample(list(HALF), 2)
    site.in_service_vm(host, f"nv-partitioner -o 1 -p {HALF[other]}")


@kind("service vm")
def stray_route(site, chance):
    """One way only, and unknown to Fabric Manager."""
    a, b = neighbours(site, chance)
    site.in_service_vm(a.host, f"echo {chance.choice(a.modules)} {chance.choice(b.modules)} "
                               f"{chance.choice([1, 18])} >>/fm/routes")
