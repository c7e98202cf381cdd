"""What each of NMX-C's methods does to a domain, and the fields of its reply."""
from typing import Any, Callable

from lab.standins.nmxc.domain import (BY_UID, HEALTHY, MAX_PARTITIONS, MODULES, MULTICAST_GROUPS, TRAYS, Code, Domain,
                                      Gpu, Member, Partition, Place, Refusal)

Fields = dict[str, Any]
CONFIGURED = 3
ALL_GPUS, GPUS_AT, GPUS_OF = 1, 2, 3


def read_place(message: Any) -> Place:
    return Place(message.location.chassis, message.location.slot, message.location.host, message.module)


def describe_place(place: Place) -> Fields:
    return {"location": {"chassis": place.chassis, "slot": place.slot, "host": place.host}, "module": place.module}


def describe_gpu(domain: Domain, gpu: Gpu) -> Fields:
    partition = domain.partition_of(gpu)
    return {"tray": {"chassis_serial": domain.chassis_serial, "index": gpu.tray,
                     "location": describe_place(gpu.place)["location"]},
            "module": gpu.module, "uid": gpu.uid, "health": gpu.health,
            "partition": {"number": partition.id if partition else 0}}


def describe_partition(partition: Partition) -> Fields:
    """It stays healthy when a GPU is not.  Only the list of its own type is filled: a client cannot count on more."""
    return {"partition": {"number": partition.id}, "name": partition.name, "gpu_count": len(partition.members),
            "places": [describe_place(member) for member in partition.members if isinstance(member, Place)],
            "uids": partition.members if partition.type == BY_UID else [], "health": HEALTHY, "type": partition.type,
            "attributes": {"resiliency": partition.resiliency, "multicast_limit": partition.multicast_limit}}


def get_state(domain: Domain, request: Any) -> Fields:
    return {"control_plane": CONFIGURED, "free_multicast": domain.free_multicast(), "description": "CONFIG_DONE",
            "health": HEALTHY}


def get_properties(domain: Domain, request: Any) -> Fields:
    return {"max_trays": TRAYS, "max_gpus_per_tray": len(MODULES), "max_links_per_gpu": 18,
            "max_partitions": MAX_PARTITIONS, "max_multicast": MULTICAST_GROUPS}


def list_gpus(domain: Domain, request: Any) -> Fields:
    if request.choice == ALL_GPUS:
        gpus = domain.gpus
    elif request.choice == GPUS_AT:
        wanted = request.location
        gpus = [gpu for gpu in domain.gpus if gpu.place[:3] == (wanted.chassis, wanted.slot, wanted.host)]
    elif request.choice == GPUS_OF:
        partition = domain.find(request.partition.number)
        gpus = [gpu for gpu in domain.gpus if domain.partition_of(gpu) is partition]
    else:
        raise Refusal(Code.BADPARAM, "it does not say which GPUs")
    gpus = [gpu for gpu in gpus if request.health in (0, gpu.health)]
    return {"gpus": [describe_gpu(domain, gpu) for gpu in gpus[:request.count or None]]}


def list_partitions(domain: Domain, request: Any) -> Fields:
    chosen = [domain.find(partition.number) for partition in request.partitions]
    chosen += [domain.find(0, name) for name in request.names]
    return {"partitions": [describe_partition(partition) for partition in chosen or domain.partitions.values()]}


def changed(partition: Partition) -> Fields:
    return {"partition": {"number": partition.id}}


def create(domain: Domain, request: Any) -> Fields:
    members = [read_place(member.place) if member.HasField("place") else member.uid for member in request.members]
    number = request.partition.number if request.HasField("partition") else None
    return changed(domain.create(number, request.name, members, request.attributes.multicast_limit,
                                 request.attributes.resiliency))


def delete(domain: Domain, request: Any) -> Fields:
    partition = domain.find(request.partition.number, request.name)
    domain.delete(partition)
    return changed(partition)


def read_update(domain: Domain, request: Any) -> tuple[Partition, list[Member]]:
    # A rack would take it, and might leave the old routes in place.
    if not request.reroute:
        raise Refusal(Code.BADPARAM, "reroute is not set")
    return domain.find(request.partition.number, request.name), [*map(read_place, request.places), *request.uids]


def add_gpus(domain: Domain, request: Any) -> Fields:
    partition, members = read_update(domain, request)
    domain.add(partition, members)
    return changed(partition)


def remove_gpus(domain: Domain, request: Any) -> Fields:
    partition, members = read_update(domain, request)
    domain.remove(partition, members)
    return changed(partition)


Method = Callable[[Domain, Any], Fields]
READS: dict[str, Method] = {"GetDomainStateInfo": get_state, "GetDomainProperties": get_properties,
                            "GetGpuInfoList": list_gpus, "GetPartitionInfoList": list_partitions}
WRITES: dict[str, Method] = {"CreatePartition": create, "DeletePartition": delete, "AddGpusToPartition": add_gpus,
                             "RemoveGpusFromPartition": remove_gpus}
