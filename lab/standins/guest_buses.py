"""The PCI addresses that a guest sees.  Its firmware numbers the buses, and need not agree with libvirt's indexes."""
from typing import Any

Device = dict[str, Any]
BRIDGES = ("pci-bridge", "pcie-pci-bridge", "pcie-root-port")


def place(device: Device) -> tuple[int, int]:
    """The slot and the function, from QEMU's 0x2 or 0x2.0x1."""
    slot, _, function = device["addr"].partition(".")
    return int(slot, 16), int(function or "0", 16)


class Buses:
    def __init__(self, devices: list[Device]) -> None:
        """From QEMU's -device options."""
        self.bridges = sorted((device for device in devices if device["driver"] in BRIDGES), key=place)
        roots = {"pci.0": 0, "pcie.0": 0}
        roots |= {device["id"]: device["bus_nr"] for device in devices if device["driver"] == "pxb-pcie"}
        self.numbers: dict[str, int] = {}
        for name, number in roots.items():
            self.number(name, number)

    def number(self, bus: str, first: int) -> int:
        """Depth first.  Returns the last number that it has used."""
        self.numbers[bus] = last = first
        for bridge in self.bridges:
            if bridge["bus"] == bus:
                last = self.number(bridge["id"], last + 1)
        return last

    def address(self, device: Device) -> str:
        slot, function = place(device)
        return f"0000:{self.numbers[device['bus']]:02x}:{slot:02x}.{function}"

    def directories(self) -> list[str]:
        """What Linux shows of the bridges, under /sys/bus/pci/devices."""
        return [f"{self.address(bridge)}/pci_bus/0000:{self.numbers[bridge['id']]:02x}" for bridge in self.bridges]
