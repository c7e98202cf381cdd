"""Which keys NVUE has, as far as the lab needs them.  A key is a pattern; so is a value, and {} ends a set's member."""
from typing import Any

Shape = dict[str, Any]
ANY = "*"
NUMBER = r"\d+"
NAME = r"[\w.-]+"
IPV4 = r"\d+\.\d+\.\d+\.\d+"
PREFIX4, PREFIX6 = rf"{IPV4}/\d+", r"[0-9a-f]*:[0-9a-f:]+/\d+"
PREFIX = f"{PREFIX4}|{PREFIX6}"
# Sets that hold one member.  'nv set' drops the others.
LINK_STATE: Shape = {"up|down": {}}
ACTION: Shape = {"permit|deny": {}}
BREAKOUT: Shape = {"1x|2x|4x|8x|disabled|loopback": {"lanes-per-port": "1|2|4|8"}}
CHOICES = (LINK_STATE, ACTION, BREAKOUT)


class Words:
    """5.15 changed how a feature is switched on."""

    def __init__(self, new: bool) -> None:
        self.new = new
        self.either = "enabled|disabled" if new else "on|off"
        self.switch: Shape = {"state" if new else "enable": self.either}


def interface(words: Words) -> Shape:
    if words.new:
        layer3 = {"vrf": ".+", "ipv4": {"address": {PREFIX4: {}}},
                  "ipv6": {"address": {PREFIX6: {}}, **words.switch}}
    else:
        layer3 = {"ip": {"vrf": ".+", "address": {PREFIX: {}}, "ipv6": words.switch}}
    return {**layer3, "type": r"\w+", "description": ".*", "bond": ANY, "bridge": ANY,
            "vlan": NUMBER, "base-interface": r"\w+",
            "qos": {"pfc-watchdog": {"state": "enable|disable"}},
            "router": {"adaptive-routing": words.switch},
            "link": {"state": LINK_STATE, "mtu": NUMBER, "breakout": BREAKOUT, "speed": r"auto|\d+[MG]",
                     "flap-protection": words.switch}}


def qos(words: Words) -> Shape:
    return {"roce": {**words.switch, "mode": "lossless|lossy"},
            "traffic-pool": {NAME: {"memory-percent": NUMBER}},
            "pfc": {NAME: {"switch-priority": {"[0-7]": {}}, "port-buffer|xoff-threshold|xon-threshold": NUMBER}}}


def vxlan(words: Words) -> Shape:
    return {**words.switch, "source": {"address": f"{IPV4}|auto"}, "mtu": NUMBER, "arp-nd-suppress": words.either,
            "encapsulation": {"dscp": {"action": "copy|set|derive", "value": NUMBER}},
            "decapsulation": {"dscp": {"action": "copy|preserve|derive"}}}


def policy() -> Shape:
    return {"prefix-list": {NAME: {"type": "ipv4|ipv6", "rule": {NUMBER: {
                "action": "permit|deny", "match": {PREFIX: {"min-prefix-len|max-prefix-len": NUMBER}}}}}},
            "route-map": {NAME: {"rule": {NUMBER: {
                "action": ACTION, "description": ".*", "set": {"ext-community-bw": "multipaths|cumulative"},
                "match": {"type": "ipv4|ipv6", "interface|ip-prefix-list": NAME}}}}}}


def speaker(words: Words) -> Shape:
    return {**words.switch, "autonomous-system": NUMBER, "router-id": IPV4}


def bfd_timers() -> Shape:
    return {"detect-multiplier|min-rx-interval|min-tx-interval": NUMBER}


def router(words: Words) -> Shape:
    return {"bgp": speaker(words), "policy": policy(),
            "adaptive-routing": {**words.switch, "profile": "profile-(1|2|custom)"},
            **({"bfd": {**words.switch, "profile": {NAME: bfd_timers()}}} if words.new else {})}


def peer(words: Words) -> Shape:
    """What a neighbour and a peer group have in common."""
    family = {**words.switch, "policy": {"inbound|outbound": {"route-map": NAME}}}
    return {"remote-as": r"external|internal|\d+", "update-source": NAME, "multihop-ttl": NUMBER,
            "description": ".*", "shutdown": words.either,
            "bfd": {"profile": NAME} if words.new else {**words.switch, **bfd_timers()},
            "address-family": {"ipv4-unicast|ipv6-unicast|l2vpn-evpn": family}}


def unicast(words: Words, prefix: str) -> Shape:
    return {**words.switch, "network": {prefix: {}}, "aggregate-route": {prefix: {"summary-only": words.either}},
            "multipaths": {"ebgp|ibgp": NUMBER},
            "redistribute": {"connected|static": {**words.switch, "route-map": NAME}},
            "route-import": {"from-vrf": {**words.switch, "list": {NAME: {}}, "route-map": NAME}},
            "route-export": {"to-evpn": words.switch}}


def vrf(words: Words) -> Shape:
    static = {"address-family": "ipv4-unicast|ipv6-unicast",
              "via": {r"[\w.:-]+": {"type": "ipv4-address|ipv6-address|interface|blackhole", "vrf": ".+"}}}
    targets: Shape = {"route-target": {r"auto|[\w.]+:\d+": {}}}
    return {"table": "auto", "evpn": {**words.switch, "vlan": NUMBER, "vni": {r"[1-9]\d{0,7}": {}}},
            "router": {"static": {PREFIX: static}, "bgp": {
                **speaker(words), "rd": r"[\d.]+:\d+", "peer-group": {NAME: peer(words)},
                "neighbor": {r"[\w.,:-]+": {**peer(words), "type": "numbered|unnumbered", "peer-group": NAME}},
                "path-selection": {"multipath": {"aspath-ignore": words.either}},
                "route-import": {"from-evpn": targets}, "route-export": {"to-evpn": targets},
                "address-family": {"ipv4-unicast": unicast(words, PREFIX4), "ipv6-unicast": unicast(words, PREFIX6),
                                   "l2vpn-evpn": words.switch}}}}


def root(new: bool) -> Shape:
    words = Words(new)
    return {"evpn": words.switch, "qos": qos(words), "system": ANY, "bridge": ANY, "service": ANY,
            "nve": {"vxlan": vxlan(words)}, "router": router(words),
            "interface": {r"[\w.,-]+": interface(words)}, "vrf": {r"[\w-]{1,15}": vrf(words)}}
