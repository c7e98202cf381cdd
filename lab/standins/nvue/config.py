"""The configuration tree: its two schemas, patches, validation and presentation."""
import copy
import json
import re
from typing import Any, Iterable, Optional

from lab.standins.nvue import shapes

Tree = dict[str, Any]
ROUTING_TABLES = 255


def release_number(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


def at(tree: Any, *keys: str) -> Any:
    for key in keys:
        tree = tree.get(key, {}) if isinstance(tree, dict) else {}
    return tree


def nested(keys: list[str], value: Any) -> Any:
    return {keys[0]: nested(keys[1:], value)} if keys else value


def merge(tree: Tree, patch: Tree) -> None:
    """null deletes a key.  Sets grow, so a second link state joins the first."""
    for key, value in patch.items():
        if value is None:
            tree.pop(key, None)
        elif isinstance(value, dict):
            merge(tree.setdefault(key, {}), value)
            if value and not tree[key]:
                del tree[key]
        else:
            tree[key] = value


def difference(old: Tree, new: Tree) -> Tree:
    change: Tree = {key: None for key in old if key not in new}
    for key, value in new.items():
        if old.get(key) != value:
            change[key] = (difference(old[key], value)
                           if isinstance(value, dict) and key in old else value)
    return change


def expand(key: str) -> list[str]:
    """From keys such as 'swp1-4,7' and 'swp1-2s0-1'."""
    names = []
    for part in key.split(","):
        if match := re.fullmatch(r"(?:swp)?(\d+(?:-\d+)?)(?:s(\d(?:-\d)?))?", part):
            splits = [f"s{number}" for number in sorted(vlan_numbers([match[2]]))] if match[2] else [""]
            names += [f"swp{cage}{split}" for cage in sorted(vlan_numbers([match[1]])) for split in splits]
        else:
            names.append(part)
    return names


def vlan_numbers(keys: Iterable[str]) -> set[int]:
    """From keys such as '10,20-29'."""
    return {number for key in keys for first, last in re.findall(r"(\d+)(?:-(\d+))?", key)
            for number in range(int(first), int(last or first) + 1)}


def compress(names: list[str]) -> str:
    runs: list[tuple[str, int, int]] = []
    for name in names:
        prefix = name.rstrip("0123456789")
        number = int(name[len(prefix):])
        if runs and (runs[-1][0], runs[-1][2] + 1) == (prefix, number):
            runs[-1] = (prefix, runs[-1][1], number)
        else:
            runs.append((prefix, number, number))
    return ",".join(f"{prefix}{first}" + (f"-{last}" if last > first else "")
                    for prefix, first, last in runs)


def with_ranges(config: Tree) -> Tree:
    """Ports that share a member share a range key, so one port is spread over several."""
    shown: Tree = {}
    alike: dict[tuple[str, str], list[str]] = {}
    for name, interface in config["interface"].items():
        if not re.fullmatch(r"swp\d+(s\d)?", name):
            shown[name] = interface
            continue
        for member, value in interface.items():
            alike.setdefault((member, json.dumps(value, sort_keys=True)), []).append(name)
    for (member, _), names in alike.items():
        shown.setdefault(compress(sorted(names)), {})[member] = config["interface"][names[0]][member]
    return {**config, "interface": shown}


def untagged_vlan(config: Tree, port: str) -> Optional[str]:
    """As ifupdown2 chooses it: the port's, else the bridge's, else 1, whatever the port's list says."""
    domain = at(config, "interface", port, "bridge", "domain")
    own = at(domain, "br_default")
    if "br_default" not in domain or ("access" not in own and own.get("untagged") == "none"):
        return None
    choices = [own.get("access"), own.get("untagged"), at(config, "bridge", "domain", "br_default", "untagged"), 1]
    return next(str(choice) for choice in choices if str(choice).isdigit())


def member_shape(shape: Tree, key: str, where: str) -> Any:
    pattern = next((pattern for pattern in shape if re.fullmatch(pattern, key)), None)
    if pattern is None:
        raise ValueError(f"{key!r} was unexpected at {where or 'the top'}")
    return shape[pattern]


def lacks_breakout(config: Tree, name: str) -> bool:
    split = re.fullmatch(r"(swp\d+)s(\d)", name)
    return split is not None and not any(mode.endswith("x") and int(split[2]) < int(mode[0])
                                         for mode in at(config, "interface", split[1], "link", "breakout"))


def peer_problem(bgp: Tree) -> Optional[str]:
    for name, peer in at(bgp, "neighbor").items():
        group = peer.get("peer-group")
        if group and group not in at(bgp, "peer-group"):
            return f"neighbor.{name}: its peer group does not exist"
        if "remote-as" not in peer and not at(bgp, "peer-group", group, "remote-as"):
            return f"neighbor.{name}: remote-as must be specified"
    return None


class Schema:
    def __init__(self, release: str) -> None:
        self.new = release_number(release) >= (5, 15)
        self.yes = "enabled" if self.new else "on"
        self.on = {"state": "enabled"} if self.new else {"enable": "on"}
        self.off = {"state": "disabled"} if self.new else {"enable": "off"}
        self.shape = shapes.root(self.new)

    def layer3(self, vrf: Optional[str], addresses: Optional[Tree]) -> Tree:
        """The members of an interface that put it in a VRF and give it addresses."""
        if self.new:
            return {"vrf": vrf, "ipv4": {"address": addresses}}
        return {"ip": {"vrf": vrf, "address": addresses}}

    def vrf_of(self, interface: Tree) -> str:
        return str(at(interface, *(["vrf"] if self.new else ["ip", "vrf"])) or "default")

    def has_ipv6(self, interface: Tree) -> bool:
        return not self.is_off(at(interface, *(["ipv6"] if self.new else ["ip", "ipv6"])))

    def addresses_of(self, interface: Tree) -> list[str]:
        return sorted(address for key in (("ipv4", "ipv6") if self.new else ("ip",))
                      for address in at(interface, key, "address") if ":" not in address or self.has_ipv6(interface))

    def vtep_of(self, config: Tree) -> str:
        """By default it is the loopback's IPv4 address."""
        source = str(at(config, "nve", "vxlan", "source", "address") or "auto")
        own = (address.split("/")[0] for address in self.addresses_of(at(config, "interface", "lo")))
        if source != "auto":
            return source
        return next((address for address in own if "." in address and not address.startswith("127.")), "")

    def is_on(self, feature: Tree) -> bool:
        return self.on.items() <= feature.items()

    def is_off(self, feature: Tree) -> bool:
        return self.off.items() <= feature.items()

    def check(self, value: Any, shape: Any = None, where: str = "") -> None:
        shape = self.shape if shape is None else shape
        if shape == shapes.ANY or value is None:
            return
        if isinstance(shape, str) and not isinstance(value, dict):
            if not re.fullmatch(shape, str(value)):
                raise ValueError(f"{value!r} is not valid at {where}")
        elif not isinstance(shape, dict) or not isinstance(value, dict):
            raise ValueError(f"wrong type at {where}")
        else:
            for key, member in value.items():
                self.check(member, member_shape(shape, key, where), f"{where}.{key}")

    def patch(self, config: Tree, patch: Tree) -> None:
        self.check(patch)
        merge(config, {key: value for key, value in patch.items() if key != "interface"})
        config.setdefault("vrf", {})
        for key, value in patch.get("interface", {}).items():
            for name in expand(key):
                typed = value and name.startswith("swp")
                merge(config["interface"], {name: {"type": "swp", **value} if typed else value})

    def patched(self, config: Tree, patch: Tree) -> Tree:
        result = copy.deepcopy(config)
        self.patch(result, patch)
        return result

    def problem(self, config: Tree) -> Optional[str]:
        for name, interface in config["interface"].items():
            if self.vrf_of(interface) not in ("default", "mgmt", *config["vrf"]):
                return f"interface.{name}: its VRF does not exist"
            if len(at(interface, "link", "state")) > 1:
                return f"interface.{name}.link.state: has too many properties"
            if lacks_breakout(config, name):
                return f"interface.{name}: its port is not broken out so far"
        if problem := peer_problem(at(config, "vrf", "default", "router", "bgp")):
            return f"vrf.default.router.bgp.{problem}"
        vnis = [vni for vrf in config["vrf"].values() for vni in at(vrf, "evpn", "vni")]
        if len(vnis) != len(set(vnis)):
            return "vrf: a VNI is used twice"
        vnis = [vni for vlan in at(config, "bridge", "domain", "br_default", "vlan").values()
                for vni in at(vlan, "vni")]
        if len(vnis) != len(set(vnis)):
            return "bridge: a VNI is used twice"
        if len({"mgmt", *config["vrf"]} - {"default"}) > ROUTING_TABLES:
            return "vrf: no table is left"
        reserved = at(config, "system", "global", "reserved", "vlan", "internal", "range") or "3725-3999"
        if vlan_numbers([reserved]) & vlan_numbers(at(config, "bridge", "domain", "br_default", "vlan")):
            return "bridge: a VLAN is reserved"
        if any(at(vrf, "router", "bgp") and not at(vrf, "router", "bgp", "router-id")
               and not at(config, "router", "bgp", "router-id") for vrf in config["vrf"].values()):
            return "router.bgp.enable: BGP requires router-id to be set globally or in the VRF.\n"
        return None
