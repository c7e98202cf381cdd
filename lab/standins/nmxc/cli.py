"""The command 'rack', by which a player looks at a rack's switches, and does what others would do to them."""
import sys

from lab import faults
from lab.layout import NVLINK_DIRECTORY, RACKS
from lab.standins.nmxc.domain import NO_NVLINK, Domain, Gpu, Refusal, edit
from lab.standins.nmxc.nvidia_smi import nvidia_smi

USAGE = """In a lab with racks.  TRAY is from 1 to 18, and MODULE from 1 to 4.
  rack RACK show                           Lists its partitions
  rack RACK nvidia-smi TRAY                Prints the CSV of that tray's GPUs
  rack RACK move TRAY MODULE PARTITION     Moves a GPU by hand; with 0, into no partition
  rack RACK break TRAY MODULE              A GPU loses its NVLink
  rack RACK replace TRAY                   The tray is exchanged for a new one
  rack RACK spend-multicast                Someone's partition takes all multicast groups that are left
  rack RACK factory-reset                  The default partition comes back
  rack RACK stop                           Its controller dies, and its partitions stay
  rack RACK start                          Its controller runs again"""


def find_gpu(domain: Domain, tray: str, module: str) -> Gpu:
    return {gpu.module: gpu for gpu in domain.tray(int(tray) - 1)}[int(module)]


def show(domain: Domain) -> None:
    for partition in domain.partitions.values():
        gpus = [f"{gpu.tray + 1}.{gpu.module}" for gpu in domain.gpus if domain.partition_of(gpu) is partition]
        print(f"{partition.id} '{partition.name}', {partition.multicast_limit} multicast groups:", *gpus)


def run(rack: str, domain: Domain, words: list[str]) -> None:
    match words:
        case ["show"]:
            show(domain)
        case ["nvidia-smi", tray]:
            print(nvidia_smi(domain, find_gpu(domain, tray, "1").tray), end="")
        case ["move", tray, module, number]:
            domain.move(find_gpu(domain, tray, module), domain.find(int(number)) if int(number) else None)
        case ["break", tray, module]:
            find_gpu(domain, tray, module).health = NO_NVLINK
        case ["replace", tray]:
            domain.replace_tray(find_gpu(domain, tray, "1").tray)
        case ["spend-multicast"]:
            domain.spend_multicast()
        case ["factory-reset"]:
            domain.factory_reset()
        case ["stop"]:
            faults.turn_on(rack, "dead")
        case ["start"]:
            faults.turn_off(rack, "dead")
        case _:
            sys.exit(USAGE)


def main() -> None:
    if len(sys.argv) < 3 or sys.argv[1] not in RACKS or not (NVLINK_DIRECTORY / sys.argv[1]).exists():
        sys.exit(USAGE)
    try:
        with edit(NVLINK_DIRECTORY / sys.argv[1]) as domain:
            run(sys.argv[1], domain, sys.argv[2:])
    except Refusal as refusal:
        sys.exit(str(refusal))
    except (KeyError, ValueError):
        sys.exit(USAGE)
