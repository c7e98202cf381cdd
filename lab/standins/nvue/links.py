"""The ports' counters and modules, in the shapes of an SN5610 with 5.18.3.  The counters are the kernel's own.

Each fault is a list such as "swp1s0=20 swp2s0=5".  flaps, errors (of FCS) and drops (from the buffer) add to a port's
counters.  light sets what a port's first lane receives in dBm, and heat the temperature of a cage such as swp1.
"""
import json
import re
import socket

from lab import faults
from lab.node import sh
from lab.standins.nvue import vrfs
from lab.standins.nvue.config import Tree
from lab.standins.nvue.kernel import Kernel

COMMAND = "ip -json -details -statistics -statistics link show"
LANES = 8
THRESHOLDS = ("low-alarm", "low-warning", "high-warning", "high-alarm")


def planted(fault: str, name: str, otherwise: float = 0) -> float:
    values = dict(re.findall(r"(\w+)=(-?\d+(?:\.\d+)?)", faults.get(socket.gethostname(), fault) or ""))
    return float(values.get(name, otherwise))


def ports(kernel: Kernel) -> list[str]:
    return [name for name in kernel.named("") if name.startswith("swp")]


def read_kernel(kernel: Kernel) -> Tree:
    """What 'ip' shows of each port that has a cable, from whichever namespace the port is in."""
    places = {vrf for vrf in map(kernel.vrf_of, ports(kernel)) if vrfs.path(vrf).exists()}
    shown = (sh("ip", *vrfs.inside(vrf), "-j", "-s", "-s", "link", "show", check=False).stdout for vrf in places)
    return {link["ifname"]: link for text in shown for link in json.loads(text or "[]") if "ifname" in link}


def statistics(kernel: Kernel) -> Tree:
    real, found = read_kernel(kernel), {}
    for port in ports(kernel):
        rx, tx = ({"bytes": 0, "packets": 0, "errors": 0, "dropped": 0,
                   **real.get(port, {}).get("stats64", {}).get(way, {})} for way in ("rx", "tx"))
        rx["errors"] += int(planted("errors", port))
        rx["crc_errors"] = rx["errors"]
        rx["dropped"] += int(planted("drops", port))
        tx["carrier_changes"] = tx.get("carrier_changes", 1) + 2 * int(planted("flaps", port))
        found[port] = {"rx": rx, "tx": tx}
    return found


def with_statistics(shown: str, kernel: Kernel) -> list[Tree]:
    """'shown' is the output of 'ip -json -details link show'."""
    counted = statistics(kernel)
    return [link | ({"stats64": counted[link["ifname"]]} if link["ifname"] in counted else {})
            for link in json.loads(shown)]


def with_carriers(listing: Tree, kernel: Kernel) -> Tree:
    for port, counted in statistics(kernel).items():
        changes = counted["tx"]["carrier_changes"]
        if port in listing:
            listing[port]["counters"] = {"link": {"carrier-down-count": (changes + 1) // 2,
                                                  "carrier-transitions": changes, "carrier-up-count": changes // 2}}
    return listing


def counters(kernel: Kernel, port: str) -> Tree:
    def received(count: int) -> Tree:
        return {"receive": count, "transmit": "n/a"}

    counted, drops = statistics(kernel)[port], int(planted("drops", port))
    totals = {f"{side}-{name}": counted[way][key] for side, way in (("in", "rx"), ("out", "tx"))
              for name, key in (("bytes", "bytes"), ("pkts", "packets"), ("errors", "errors"), ("drops", "dropped"))}
    return totals | {"eth": {
        "errors": {"FCS Errors": received(totals["in-errors"]), "Symbol Errors": received(0),
                   "Total Errors": {"receive": totals["in-errors"], "transmit": totals["out-errors"]}},
        "drops": {"Buffer Drops": received(drops), "Total Drops": {"receive": drops, "transmit": 0}}}}


def gauge(name: str, value: str, unit: str, limits: tuple[float, ...]) -> Tree:
    """As on the real switch, the alarm stays off whatever the value is."""
    return {name: value, "alarm": "Off",
            **{f"{which}-threshold": f"{limit:.2f} {unit}" for which, limit in zip(THRESHOLDS, limits)}}


def light(dbm: float, limits: tuple[float, ...]) -> Tree:
    return gauge("power", f"{10 ** (min(dbm, 40) / 10):.4f} mW / {dbm:.2f} dBm", "dBm", limits)


def lane(is_on: bool, received: float) -> Tree:
    return {"rx-los": str(received <= -40), "rx-power": light(received, (-8, -6, 4.5, 6)),
            "tx-power": light(1.2 if is_on else -40, (-4, -2, 4.5, 6)),
            "tx-bias-current": gauge("current", f"{75 * is_on:.3f} mA", "mA", (10, 20, 120, 130))}


def modules(kernel: Kernel) -> Tree:
    """Each cage with a cable has an optical module, whose lanes its splits share."""
    real = read_kernel(kernel)
    found: Tree = {}
    for cage in {re.sub(r"s\d$", "", port) for port in ports(kernel) if port in real}:
        last = max((int(port[-1]) for port in ports(kernel) if port.startswith(f"{cage}s")), default=None)
        splits = [cage] if last is None else [f"{cage}s{index}" for index in range(last + 1)]
        channels = {}
        for number in range(LANES):
            port = splits[number * len(splits) // LANES]
            flags = real.get(port, {}).get("flags", [])
            usual = 0.4 if "LOWER_UP" in flags else -40
            is_first = number * len(splits) % LANES == 0
            received = planted("light", port, usual) if is_first else usual
            channels[f"channel-{number + 1}"] = lane("UP" in flags, received)
        found[cage] = {"cable-type": "Optical module", "status": "Inserted", "channel": channels,
                       "temperature": gauge("temperature", f"{planted('heat', cage, 48):.2f} C", "C", (0, 5, 70, 75)),
                       "voltage": gauge("voltage", "3.2800 V", "V", (3, 3.1, 3.5, 3.6))}
    return found
