"""The default VRF's BGP instance: FRR's lines for what NVUE's configuration says, and how changes reach FRR.

BFD and the weights of paths are accepted, and not run.
"""
import json
from contextlib import suppress
from typing import Iterator, NamedTuple

from lab.node import LabError
from lab.standins.nvue import frr
from lab.standins.nvue.config import Schema, Tree, at, expand

FAMILIES = {"ipv4-unicast": "ipv4 unicast", "ipv6-unicast": "ipv6 unicast", "l2vpn-evpn": "l2vpn evpn"}


class Identity(NamedTuple):
    """A change of it starts BGP anew, as on a switch.  Without an AS there is no BGP."""
    asn: int = 0
    router_id: str = ""
    has_evpn: bool = False


class Part(NamedTuple):
    """FRR's lines that make something, and those that take it away.  It is made anew when what it rests on is."""
    lines: tuple[str, ...]
    undo: tuple[str, ...]
    rests_on: tuple[object, ...] = ()


def read_identity(config: Tree, schema: Schema) -> Identity:
    shared, own = at(config, "router", "bgp"), at(config, "vrf", "default", "router", "bgp")
    if not schema.is_on(shared) or not schema.is_on(own):
        return Identity()
    both = shared | own
    return Identity(int(both.get("autonomous-system", 0)), both["router-id"], schema.is_on(at(config, "evpn")))


def in_family(family: str, *lines: str) -> tuple[str, ...]:
    return (f"address-family {FAMILIES[family]}", *lines, "exit-address-family")


def prefix_list(name: str, settings: Tree) -> Part:
    head = f"{'ipv6' if settings.get('type') == 'ipv6' else 'ip'} prefix-list {name}"
    lines = [f"{head} seq {number} {rule.get('action', 'permit')} {prefix}"
             + "".join(f" {word} {lengths[key]}" for key, word in (("min-prefix-len", "ge"), ("max-prefix-len", "le"))
                       if key in lengths)
             for number, rule in at(settings, "rule").items() for prefix, lengths in at(rule, "match").items()]
    return Part(tuple(lines), (f"no {head}",) if lines else ())


def route_map(name: str, settings: Tree) -> Part:
    lines = []
    for number, rule in at(settings, "rule").items():
        match = at(rule, "match")
        lines.append(f"route-map {name} {'deny' if 'deny' in at(rule, 'action') else 'permit'} {number}")
        if "interface" in match:
            lines.append(f"match interface {match['interface']}")
        if "ip-prefix-list" in match:
            family = "ipv6" if match.get("type") == "ipv6" else "ip"
            lines.append(f"match {family} address prefix-list {match['ip-prefix-list']}")
        lines.append("exit")
    return Part(tuple(lines), (f"no route-map {name}",) if lines else ())


def policy_parts(config: Tree) -> list[Part]:
    policy = at(config, "router", "policy")
    return [*(prefix_list(*item) for item in at(policy, "prefix-list").items()),
            *(route_map(*item) for item in at(policy, "route-map").items())]


def peer_lines(name: str, peer: Tree, schema: Schema) -> Iterator[str]:
    """IPv4 unicast is on unless it is switched off, and the other families are off unless switched on."""
    for key, word in {"remote-as": "remote-as", "update-source": "update-source",
                      "multihop-ttl": "ebgp-multihop"}.items():
        if key in peer:
            yield f"neighbor {name} {word} {peer[key]}"
    if peer.get("shutdown") == schema.yes:
        yield f"neighbor {name} shutdown"
    for family, settings in at(peer, "address-family").items():
        lines = [f"neighbor {name} route-map {policy['route-map']} {way.removesuffix('bound')}"
                 for way, policy in at(settings, "policy").items()]
        if schema.is_on(settings) or schema.is_off(settings):
            lines.append(f"{'no ' * schema.is_off(settings)}neighbor {name} activate")
        yield from in_family(family, *lines)


def group_part(name: str, group: Tree, schema: Schema) -> Part:
    return Part((f"neighbor {name} peer-group", *peer_lines(name, group, schema)), (f"no neighbor {name} peer-group",))


def neighbour_part(name: str, peer: Tree, groups: dict[str, Part], port: Tree, schema: Schema) -> Part:
    """The timers are the lab's own: a busy machine must not lose a session, and a new one should come at once.
    So a session that has lost its port's IPv6 is made anew, rather than left to time out."""
    head = f"neighbor {name} interface" if peer.get("type") == "unnumbered" else f"neighbor {name}"
    group = peer.get("peer-group", "none")
    first = f"{head} peer-group {group}" if group in groups else f"{head} remote-as {peer['remote-as']}"
    return Part((first, f"neighbor {name} timers 60 180", f"neighbor {name} timers connect 1",
                 *peer_lines(name, peer, schema)),
                (f"no {head}",), (groups.get(group), schema.has_ipv6(port)))


def family_lines(settings: Tree, schema: Schema) -> Iterator[str]:
    for source, how in at(settings, "redistribute").items():
        if schema.is_on(how):
            yield f"redistribute {source}" + (f" route-map {how['route-map']}" if "route-map" in how else "")
    yield from (f"network {prefix}" for prefix in at(settings, "network"))
    if paths := at(settings, "multipaths", "ebgp"):
        yield f"maximum-paths {paths}"


def instance_parts(config: Tree, schema: Schema) -> list[Part]:
    bgp = at(config, "vrf", "default", "router", "bgp")
    groups = {name: group_part(name, group, schema) for name, group in at(bgp, "peer-group").items()}
    parts = [*groups.values(), *(neighbour_part(name, peer, groups, at(config, "interface", name), schema)
                                 for key, peer in at(bgp, "neighbor").items() for name in expand(key))]
    parts += [Part(in_family(family, line), in_family(family, f"no {line}"))
              for family, settings in at(bgp, "address-family").items() if schema.is_on(settings)
              for line in family_lines(settings, schema)]
    if at(bgp, "path-selection", "multipath", "aspath-ignore") == schema.yes:
        line = "bgp bestpath as-path multipath-relax"
        parts.append(Part((line,), (f"no {line}",)))
    return parts


def read_parts(config: Tree, schema: Schema) -> tuple[list[Part], list[Part]]:
    """Those of the policy, and those of the instance.  The order of the keys makes no difference to a part."""
    config = json.loads(json.dumps(config, sort_keys=True))
    return policy_parts(config), instance_parts(config, schema) if read_identity(config, schema).asn else []


def change(context: list[str], made: list[Part], wanted: list[Part]) -> None:
    """Keeps 'made' true to what FRR has, also if FRR refuses a line."""
    for part in [part for part in reversed(made) if part not in wanted]:
        frr.configure("bgpd", *context, *part.undo)
        made.remove(part)
    for part in [part for part in wanted if part not in made]:
        try:
            frr.configure("bgpd", *context, *part.lines)
        except LabError:
            # There is nothing to undo if it was the first line.
            with suppress(LabError):
                frr.configure("bgpd", *context, *part.undo)
            raise
        made.append(part)


class Underlay:
    def __init__(self) -> None:
        self.identity = Identity()
        self.policy: list[Part] = []
        self.parts: list[Part] = []

    def restart(self, identity: Identity) -> None:
        """The other VRFs' instances must be gone."""
        if self.identity.asn:
            frr.configure("bgpd", f"no router bgp {self.identity.asn}")
        self.identity, self.parts = identity, []
        if identity.asn:
            frr.configure("bgpd", "bgp route-map delay-timer 1", f"router bgp {identity.asn}",
                          f"bgp router-id {identity.router_id}",
                          *(in_family("l2vpn-evpn", "advertise-all-vni") if identity.has_evpn else ()))

    def follow(self, policy: list[Part], parts: list[Part]) -> None:
        change([], self.policy, policy)
        change([f"router bgp {self.identity.asn}"], self.parts, parts)
