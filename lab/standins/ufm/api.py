"""UFM's partitions, ports, counters and tokens.

Where releases differ: default-membership (full, or unreported), absent-is-404, unknown-guid-is-404,
empty-201, padded-keys, data-wrapper, factory-names, token-life (seconds), no-actions (members are removed by
DELETE alone, and not by the action alone).
Faults: never-applied, sweep-delay (seconds), no-ports, default-keys, ports-down (their GUIDs).
"""
import random
import re
import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab import faults
from lab.layout import HCAS, HOSTS, PARTITIONS_FILE
from lab.node import sh

Json = dict[str, Any]
Reply = tuple[int, Any]
DEFAULT = 0x7fff
M_KEY = "0x5ec2e7c0ffee0001"
SA_KEY = "0x5a4e7c0ffee00002"
TEN_YEARS = 315360000
# The rates that UFM takes, and OpenSM's code for each.
RATES = {2.5: 2, 5: 5, 10: 3, 14: 11, 20: 6, 25: 15, 30: 4, 40: 7, 56: 12, 60: 8, 80: 9, 100: 16, 112: 13, 120: 10,
         168: 14, 200: 17, 300: 18}
# UFM's name for each of perfquery's counters.
COUNTERS = {"SymbolErrorCounter": "SymbolErrors", "LinkErrorRecoveryCounter": "LinkRecovers",
            "LinkDownedCounter": "LinkDowned", "PortRcvErrors": "RcvErrors", "PortXmitDiscards": "XmtDiscards"}


def fault(name: str) -> str:
    return faults.get("ufm", name) or ""


@dataclass
class Partition:
    members: dict[int, tuple[str, bool]] = field(default_factory=dict)
    qos: Json = field(default_factory=lambda: {"mtu_limit": 2, "service_level": 0, "rate_limit": 2.5})
    ipoib: bool = True

    def flags(self) -> str:
        return (f"{', ipoib' * self.ipoib}, mtu={4 + self.qos['mtu_limit'] // 4}, sl={self.qos['service_level']}, "
                f"rate={RATES[self.qos['rate_limit']]}")


class Ufm:
    def __init__(self) -> None:
        self.partitions = {DEFAULT: Partition()}
        self.tokens: dict[str, float] = {}
        self.lock = threading.RLock()

    def sweep(self) -> None:
        time.sleep(float(fault("sweep-delay") or 0))
        with self.lock:
            everyone = "full" if fault("default-membership") == "full" else "limited"
            text = f"management=0x7fff : ALL={everyone}, SELF=full;\n"
            for pkey, partition in self.partitions.items():
                for first in (True, False):
                    lines = [f"    {guid:#018x}={membership}"
                             for guid, (membership, index0) in partition.members.items() if index0 == first]
                    if lines:
                        text += f"api_pkey_{pkey:#x}={pkey:#06x}{partition.flags()}{', indx0' * first} :\n"
                        text += ",\n".join(lines) + ";\n"
            Path(f"{PARTITIONS_FILE}.new").write_text(text)
            Path(f"{PARTITIONS_FILE}.new").rename(PARTITIONS_FILE)
            sh("pkill", "-HUP", "-x", "opensm", check=False)

    def written(self) -> Reply:
        """The reply does not wait for the sweep."""
        self.partitions = {pkey: kept for pkey, kept in self.partitions.items() if kept.members or pkey == DEFAULT}
        threading.Thread(target=self.sweep, daemon=True).start()
        return (201, "") if fault("empty-201") else (200, {})

    def ports(self) -> list[Json]:
        rows = re.findall(r"(?m)^CA +(\d+) +\d+ 0x(\w+) .* - SW +(\d+) +(\d+) 0x(\w+) \( '(.*)' - '(.*)' \)",
                          sh("ibnetdiscover", "-p").stdout)
        down = fault("ports-down")
        return [{"guid": guid, "name": f"{guid}_1", "number": 1, "dname": "HCA-1/1", "lid": int(lid),
                 "description": "Computer IB Port",
                 "logical_state": "Down" if guid in down else "Active",
                 "physical_state": "Polling" if guid in down else "Link Up",
                 "mtu": "Unknown", "node_description": "localhost ibp24s0" if fault("factory-names") else label,
                 "system_name": "localhost" if fault("factory-names") else label.split()[0],
                 "peer": f"{peer_guid}_{peer_port}", "peer_lid": int(peer_lid),
                 "peer_guid": peer_guid, "peer_node_name": peer, "peer_port_dname": peer_port}
                for lid, guid, peer_lid, peer_port, peer_guid, label, peer in rows]

    def switch_ports(self) -> list[Json]:
        """Only those between two switches."""
        rows = re.findall(r"(?m)^SW +(\d+) +(\d+) 0x(\w+) .* - SW +(\d+) +(\d+) 0x(\w+) \( '(.*)' - '(.*)' \)",
                          sh("ibnetdiscover", "-p").stdout)
        return [{"guid": guid, "name": f"{guid}_{number}", "number": int(number), "lid": int(lid),
                 "description": "Switch IB Port", "logical_state": "Active", "physical_state": "Link Up",
                 "system_name": name, "peer": f"{peer_guid}_{peer_port}", "peer_lid": int(peer_lid),
                 "peer_guid": peer_guid, "peer_node_name": peer, "peer_port_dname": peer_port}
                for lid, number, guid, peer_lid, peer_port, peer_guid, name, peer in rows]

    def default_session(self) -> Json:
        """It has only the hypervisors' cables and their switch's uplink, and they are read when it is asked for."""
        def read(lid: int, number: object) -> Json:
            values = dict(re.findall(r"(?m)^(\w+):\.+(\d+)$", sh("perfquery", lid, number).stdout))
            return {"statistics": {f"Infiniband_{name}": int(values[own]) for own, name in COUNTERS.items()}}

        guids = {f"{hca.guid:016x}" for hca in HCAS if hca.host in HOSTS}
        ends = {}
        cables = [port for port in self.ports() if port["guid"] in guids]
        leaves = {port["peer_guid"] for port in cables}
        for port in [*cables, *(port for port in self.switch_ports() if port["guid"] in leaves)]:
            ends[port["name"]] = read(port["lid"], port["number"])
            ends[port["peer"]] = read(port["peer_lid"], port["peer_port_dname"])
        return {time.strftime("%Y-%m-%d %H:%M:%S"): {"Ports": ends}}

    def describe(self, pkey: int, with_members: bool, with_qos: bool) -> Json:
        partition = self.partitions[pkey]
        members = [{"guid": f"{guid:016x}", "index0": index0, "membership": membership}
                   for guid, (membership, index0) in partition.members.items()]
        random.shuffle(members)
        told = pkey == DEFAULT and with_members and fault("default-membership") != "unreported"
        return {"partition": "management" if pkey == DEFAULT else f"api_pkey_{pkey:#x}",
                "ip_over_ib": partition.ipoib,
                **({"guids": members} if with_members else {}), **({"qos_conf": partition.qos} if with_qos else {}),
                **({"membership": fault("default-membership") or "limited"} if told else {})}

    def list_partitions(self, with_members: bool, with_qos: bool) -> Any:
        listed = {f"{pkey:#06x}" if fault("padded-keys") else hex(pkey): self.describe(pkey, with_members, with_qos)
                  for pkey in self.partitions}
        if with_members and with_qos:
            return {key: {**value, "guids": []} for key, value in listed.items()}
        return listed if with_members or with_qos else list(listed)

    def add(self, body: Json) -> Reply:
        guids = [int(guid, 16) for guid in body["guids"]]
        if not isinstance(body.get("membership", ""), str) or not 0 < int(body["pkey"], 16) < DEFAULT:
            return 400, "Bad request"
        if fault("unknown-guid-is-404") and set(guids) - {int(port["guid"], 16) for port in self.ports()}:
            return 404, "404 NOT FOUND"
        for guid in [] if fault("never-applied") else guids:
            partition = self.partitions.setdefault(int(body["pkey"], 16), Partition())
            partition.members[guid] = body.get("membership", "full"), body.get("index0", False)
            partition.ipoib = body.get("ip_over_ib", True)
        return self.written()

    def set_qos(self, body: Json) -> Reply:
        allowed: Json = {"mtu_limit": (2, 4), "service_level": range(16), "rate_limit": RATES}
        if int(body["pkey"], 16) not in self.partitions:
            return 404, "404 NOT FOUND"
        if any(body.get(name) not in values for name, values in allowed.items()):
            return 400, "Bad request"
        self.partitions[int(body["pkey"], 16)].qos = {name: body[name] for name in allowed}
        return self.written()

    def remove(self, pkey: int, guids: list[str]) -> Reply:
        if pkey not in self.partitions and fault("absent-is-404"):
            return 404, "404 NOT FOUND"
        for guid in [] if fault("never-applied") else guids:
            self.partitions.get(pkey, Partition()).members.pop(int(guid, 16), None)
        return self.written()

    def mint(self) -> Reply:
        token, life = f"ufm-token-{secrets.token_hex(12)}", int(fault("token-life") or TEN_YEARS)
        self.tokens[token] = time.time() + life
        return 200, {"access_token": token, "revoked": False, "issued_at": int(time.time()), "expires_in": life,
                     "username": "admin"}

    def revoke(self, form: dict[str, str]) -> Reply:
        if "token" not in form:
            return 400, "Bad request"
        return (200, "") if self.tokens.pop(form["token"], None) else (404, "404 NOT FOUND")

    def handle(self, method: str, path: list[str], query: dict[str, str], body: Json) -> Reply:
        flags = "guids_data" in query, "qos_conf" in query
        match [method, *path]:
            case ["GET", "app", "ufm_version"]:
                return 200, {"ufm_release_version": "6.23.1-6"}
            case ["GET", "app", "smconf"]:
                return 200, {"m_key": M_KEY, "sm_key": M_KEY, "sa_key": "0x1" if fault("default-keys") else SA_KEY,
                             "m_key_per_port": True, "subnet_prefix": "0xfe80000000000000"}
            case ["POST", "app", "tokens"]:
                return self.mint()
            case ["GET", "app", "tokens"]:
                return 200, [{"access_token": token} for token in self.tokens]
            case ["GET", "resources", "ports"]:
                switches = [] if query.get("sys_type") == "Computer" else self.switch_ports()
                ports = [] if fault("no-ports") else [*self.ports(), *switches]
                return 200, {"data": ports} if fault("data-wrapper") else ports
            case ["GET", "monitoring", "session", "0", "data"]:
                return 200, self.default_session()
            case ["GET", "resources", "pkeys"]:
                listed = self.list_partitions(*flags)
                return 200, {"data": listed} if fault("data-wrapper") else listed
            case ["GET", "resources", "pkeys", key]:
                if int(key, 16) in self.partitions:
                    return 200, self.describe(int(key, 16), *flags)
                return (404, "404 NOT FOUND") if fault("absent-is-404") else (200, {})
            case ["POST", "resources", "pkeys"]:
                return self.add(body)
            case ["PUT", "resources", "pkeys", "qos_conf"]:
                return self.set_qos(body)
            case ["POST", "actions", "remove_guids_from_pkey"] if not fault("no-actions"):
                return self.remove(int(body["pkey"], 16), body["guids"])
            case ["DELETE", "resources", "pkeys", key, "guids", guids] if fault("no-actions"):
                return self.remove(int(key, 16), guids.split(","))
            case ["POST", "lab", "revoke"]:
                return self.revoke(body)
            case ["POST", "lab", "reset"]:
                self.partitions, self.tokens = {DEFAULT: Partition()}, {}
                self.sweep()
                return 200, {}
        return 404, "404 NOT FOUND"
