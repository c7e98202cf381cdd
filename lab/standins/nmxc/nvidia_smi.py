"""What NVIDIA's driver says of a tray's GPUs, before they are bound to vfio."""
from lab.layout import TRAY_GPUS
from lab.standins.nmxc.domain import Domain

QUERY = ["pci.bus_id", "platform.gpu_fabric_guid", "platform.chassis_serial_number", "platform.tray_index",
         "platform.module_id", "fabric.clusterUuid"]


def nvidia_smi(domain: Domain, tray: int) -> str:
    """With --query-gpu=QUERY --format=csv."""
    uids = {gpu.module: gpu.uid for gpu in domain.tray(tray)}
    rows = [[f"0000{address}", f"{uids[module]:#018x}", domain.chassis_serial, str(tray), str(module), domain.uuid]
            for address, module in TRAY_GPUS.items()]
    return "".join(", ".join(row) + "\n" for row in [QUERY, *rows])
