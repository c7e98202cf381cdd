"""The faults of './dev lab link'.  docs/lab.md lists them."""
import re

from lab import faults
from lab.cloud import Cloud
from lab.infiniband import CONSOLE, InfiniBand
from lab.layout import HCAS, Hca
from lab.node import LabError, wait_for
from lab.switch import Switch

COUNTER_LIMITS = {"SymbolErrorCounter": 65535, "PortRcvErrors": 65535, "PortXmitDiscards": 65535,
                  "LinkDownedCounter": 255, "LinkErrorRecoveryCounter": 255}


def set_value(switch: str, fault: str, name: str, value: str) -> None:
    """The values of other ports stay."""
    others = [item for item in (faults.get(switch, fault) or "").split() if not item.startswith(f"{name}=")]
    faults.turn_on(switch, fault, " ".join([*others, f"{name}={value}"]))


def on_switch(switch: Switch, port: str, fault: list[str]) -> None:
    if not re.fullmatch(r"swp\d+(s\d)?", port) or port not in switch.request("GET", "/nvue_v1/interface"):
        raise LabError(f"{switch.name} has no cable in a port {port}; 'onefabric links --all' lists the ports.")
    match fault:
        case ["flaps" | "errors" | "drops" as name, count] if count.isdecimal():
            set_value(switch.name, name, port, count)
        case ["light" | "heat" as name, value] if re.fullmatch(r"-?\d+(\.\d+)?", value):
            if not switch.schema.new:
                raise LabError(f"The release of {switch.name} shows no optics; use leaf01.")
            set_value(switch.name, name, re.sub(r"s\d$", "", port) if name == "heat" else port, value)
        case ["protodown"]:
            switch.by_hand(f"ip link set {port} protodown on protodown_reason linkflap on")
        case ["release"]:
            switch.by_hand(f"ip link set {port} protodown_reason linkflap off protodown off")
        case _:
            raise LabError("A switch's port takes flaps, errors, drops, light or heat with a number, "
                           "or else protodown or release.")


def on_adapter(fabric: InfiniBand, hca: Hca, fault: list[str]) -> None:
    def is_listed() -> bool:
        fabric.read_lids()
        return hca.guid in fabric.lids

    match fault:
        case [name, count] if count.isdecimal() and int(count) <= COUNTER_LIMITS.get(name, -1):
            if not is_listed():
                raise LabError("That cable is out; plug it in first.")
            fabric.set_counter(hca, name, int(count))
        case ["unplug" | "plug" as verb]:
            fabric.master.path(CONSOLE).write_text(f'{"ReLink" if verb == "plug" else "Unlink"} "{hca.label}"[1]\n')
            wait_for(lambda: is_listed() == (verb == "plug"), "ibsim")
        case _:
            limits = ", ".join(f"{name} up to {limit}" for name, limit in COUNTER_LIMITS.items())
            raise LabError(f"An InfiniBand port takes unplug, plug, or a counter and its value: {limits}.")


def plant(machine: str, port: str, fault: list[str]) -> None:
    cloud = Cloud()
    hca = next((hca for hca in HCAS if (hca.host, f"ib{hca.number}") == (machine, port)), None)
    if machine in cloud.switches:
        on_switch(cloud.switches[machine], port, fault)
    elif not hca:
        raise LabError(f"There is no port {machine} {port}; name one such as 'leaf01 swp1s0' or 'gpu01 ib0'.")
    elif not InfiniBand(cloud.frontend).master.daemons:
        raise LabError("This lab has no InfiniBand; start one with './dev demo --serve'.")
    else:
        on_adapter(cloud.infiniband(), hca, fault)
