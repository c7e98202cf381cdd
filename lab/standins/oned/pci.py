"""oned's PCI accounting, with its mistakes."""
import re
from fnmatch import fnmatch
from pathlib import Path

from lab.layout import numa_node, pci_devices
from lab.standins.oned.objects import INTERNAL, WRONG_STATE, Host, Refusal
from lab.standins.oned.template import Vector

PCI_CONF = Path("/var/lib/one/remotes/etc/im/kvm-probes.d/pci.conf")
IDS = ("VENDOR", "DEVICE", "CLASS")
PLACE = ("ADDRESS", "DOMAIN", "BUS", "SLOT", "FUNCTION")


def discover(host: str) -> list[Vector]:
    return [{"ADDRESS": address.replace(".", ":"), "SHORT_ADDRESS": address,
             **dict(zip(PLACE[1:], address.replace(".", ":").split(":"))), **dict(zip(IDS, ids)),
             "TYPE": ":".join(ids), "NUMA_NODE": str(numa_node(address)), "VMID": "-1"}
            for address, ids in pci_devices(host).items()]


def setting(host: Host, name: str) -> str:
    return host.template.get(name) or host.cluster.template.get(name)


def passes_filter(device: Vector, text: str) -> bool:
    """Ids are compared as text.  One that is left out matches all."""
    for wanted in text.removesuffix(",").split(","):
        if all(not token or token.strip() in ("*", device[key]) for key, token in zip(IDS, wanted.split(":"))):
            return True
    return False


def passes_addresses(device: Vector, text: str) -> bool:
    """Only the first word between two commas counts, and it is compared as text."""
    wanted = [part.split()[0] for part in text.split(",") if part.strip()]
    return not wanted or device["SHORT_ADDRESS"] in wanted


def refresh(host: Host) -> None:
    """A device that is filtered out stays for as long as a VM holds it.  One that comes back is listed last."""
    probe_filter = re.findall(r"(?m)^:filter: '(.*?)'", PCI_CONF.read_text())[-1].split(",")
    found = {device["ADDRESS"]: device for device in discover(host.name)
             if any(fnmatch(device["TYPE"], f"{ids}*") for ids in probe_filter)
             and passes_filter(device, setting(host, "PCI_FILTER"))
             and passes_addresses(device, setting(host, "PCI_SHORT_ADDRESS"))}
    kept = [device for device in host.devices if device["ADDRESS"] in found or device["VMID"] != "-1"]
    known = {device["ADDRESS"] for device in kept}
    host.devices = kept + [device for address, device in found.items() if address not in known]


def check(request: Vector, as_nic: bool) -> None:
    """What an attach refuses."""
    if (request.get("TYPE") == "NIC") != as_nic:
        raise Refusal(WRONG_STATE, f"Use one.vm.attach{'pci' if as_nic else 'nic'} to attach this PCI device")
    if ("SHORT_ADDRESS" in request) == bool(request.keys() & IDS):
        raise Refusal(WRONG_STATE, "SHORT_ADDRESS cannot be set with DEVICE, VENDOR or CLASS")
    if request.get("ROOT") == "dedicated":
        raise Refusal(WRONG_STATE, "Dedicated PCI devices cannot be hotplug")


def number(request: Vector, others: list[Vector]) -> None:
    """The entry's number also gives its address in the guest."""
    index = 1 + max((int(other.get("PCI_ID", -1)) for other in others if other is not request), default=-1)
    request.update(PCI_ID=str(index), VM_BUS="0x01", VM_SLOT=f"{index + 1:#04x}", VM_ADDRESS=f"01:{index + 1:02x}.0")


def matches(request: Vector, device: Vector) -> bool:
    """Once the ids are in the entry they win, which is how a pin gets lost."""
    keys = [key for key in IDS if key in request] or ["SHORT_ADDRESS"]
    return all(request.get(key) == device[key] for key in keys)


def book(host: Host, vm_id: int, requests: list[Vector]) -> None:
    """Gives each request the free device with the lowest address that fits, or changes nothing."""
    free = sorted((device for device in host.devices if device["VMID"] == "-1"), key=lambda device: device["ADDRESS"])
    chosen = []
    requests = sorted(requests, key=lambda request: bool(request.keys() & IDS))
    for request in requests:
        device = next((device for device in free if matches(request, device)), None)
        if not device:
            raise Refusal(INTERNAL, "Unavailable PCI device.")
        free.remove(device)
        chosen.append(device)
    for request, device in zip(requests, chosen):
        if "ADDRESS" in request:
            request["PREV_ADDRESS"] = request["ADDRESS"]
        request.update({key: device[key] for key in (*IDS, *PLACE, "SHORT_ADDRESS", "NUMA_NODE")})
        device["VMID"] = str(vm_id)


def release(host: Host, vm_id: int, requests: list[Vector]) -> None:
    """PREV_ADDRESS is tried first, long after the migration that it was meant for."""
    held = {device["ADDRESS"]: device for device in host.devices if device["VMID"] == str(vm_id)}
    for request in requests:
        if device := held.pop(request.get("PREV_ADDRESS", ""), None):
            device["VMID"] = "-1"
            del request["PREV_ADDRESS"]
        elif device := held.pop(request.get("ADDRESS", ""), None):
            device["VMID"] = "-1"
            del request["ADDRESS"]
