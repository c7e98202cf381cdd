"""Mistakes in an NVL72 rack's partitions."""
from lab.layout import TRAYS
from lab.racks import slots_of
from lab.standins.nmxc.domain import BY_LOCATION, BY_UID

from .kinds import kind

FOREIGN_ID = 77


def strangers(site, chance):
    """Two GPUs of different tenants."""
    return chance.choice([(a, b) for a, first in site.gpus.items() for b, second in site.gpus.items()
                          if first != second])


@kind("nmx-c")
def gpu_in_a_strangers_partition(site, chance):
    a, b = strangers(site, chance)
    with site.on_rack(f"move {a} to the partition of {b}") as domain:
        domain.move(a.gpu(domain), domain.partition_of(b.gpu(domain)))


@kind("nmx-c")
def own_partition_for_two_tenants(site, chance):
    pair, by_location = strangers(site, chance), chance.random() < 0.5
    with site.on_rack(f"make a partition of {pair}, by {'location' if by_location else 'UID'}") as domain:
        gpus = [slot.gpu(domain) for slot in pair]
        for gpu in gpus:
            domain.move(gpu, None)
        domain.create(FOREIGN_ID, "burn-in", [gpu.place if by_location else gpu.uid for gpu in gpus])


@kind("nmx-c")
def partition_made_anew_by_location(site, chance):
    """With its old id and name, and a stranger."""
    a, b = strangers(site, chance)
    with site.on_rack(f"make the partition of {a} anew by location, with {b}") as domain:
        if old := domain.partition_of(a.gpu(domain)):
            gpus = [gpu for gpu in domain.gpus if domain.partition_of(gpu) is old or gpu is b.gpu(domain)]
            for gpu in gpus:
                domain.move(gpu, None)
            domain.delete(old)
            domain.create(old.id, old.name, [gpu.place for gpu in gpus], old.multicast_limit)


@kind("nmx-c")
def unwired_gpu_in_a_partition(site, chance):
    slot, unwired = chance.choice(list(site.gpus)), chance.choice(slots_of(TRAYS["rack1"][-1]))
    with site.on_rack(f"move {unwired} to the partition of {slot}") as domain:
        domain.move(unwired.gpu(domain), domain.partition_of(slot.gpu(domain)))


@kind("nmx-c")
def gpu_taken_out(site, chance):
    slot = chance.choice(list(site.gpus))
    with site.on_rack(f"take {slot} out of its partition") as domain:
        domain.move(slot.gpu(domain), None)


@kind("nmx-c")
def factory_reset(site, chance):
    default_type = chance.choice([BY_LOCATION, BY_UID])
    with site.on_rack(f"factory reset, with a default partition of type {default_type}") as domain:
        domain.default_type = default_type
        domain.factory_reset()


@kind("nmx-c")
def crossing_while_nmxc_is_away(site, chance):
    gpu_in_a_strangers_partition(site, chance)
    site.done.append("NMX-C is not ready")
    site.turn_on("rack1", "not-ready")
