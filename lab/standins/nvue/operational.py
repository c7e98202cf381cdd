"""NVUE's operational data of BGP, EVPN, VXLAN and RoCE.  What FRR knows is asked of FRR."""
import json
from typing import Any

from lab.standins.nvue import frr
from lab.standins.nvue.bgp import readable
from lab.standins.nvue.config import Schema, Tree, at, expand
from lab.standins.nvue.kernel import MAPPED, Kernel

FAMILIES = {"ipv4Unicast": "ipv4-unicast", "ipv6Unicast": "ipv6-unicast", "l2VpnEvpn": "l2vpn-evpn"}
# NVUE's name for each of FRR's.
NEIGHBOUR = {"connectionsDropped": "connections-dropped", "connectionsEstablished": "connections-established",
             "hostname": "remote-hostname", "remoteRouterId": "remote-router-id", "hostLocal": "local-ip",
             "hostForeign": "remote-ip", "lastResetDueTo": "last-reset-reason", "lastResetCode": "last-reset-code",
             "lastResetTimerMsecs": "last-reset-time", "bgpTimerUpMsec": "uptime", "bgpVersion": "bgp-version"}
PREFIXES = {"acceptedPrefixCounter": "rx-prefix", "sentPrefixCounter": "tx-prefix"}
BGP_INFO = {"rd": "rd", "originatorIp": "local-vtep", "rmac": "router-mac", "sysIP": "system-ip",
            "sysMac": "system-mac"}


def ask(daemon: str, command: str) -> Any:
    return json.loads(frr.run(daemon, f"{command} json") or "{}")


def renamed(data: Tree, names: dict[str, str]) -> Tree:
    return {name: data[key] for key, name in names.items() if key in data}


def address_family(data: Tree, name: str) -> Tree:
    offers = at(data, "neighborCapabilities", "multiprotocolExtensions", name)
    return {**renamed(data["addressFamilyInfo"][name], PREFIXES), "capabilities": {
        key: "on" if offers.get(way) or offers.get("advertisedAndReceived") else "off"
        for key, way in {"rx-mpbgp": "received", "tx-mpbgp": "advertised"}.items()}}


def neighbour(data: Tree, settings: Tree, group: Tree, schema: Schema) -> Tree:
    return {**renamed(data, NEIGHBOUR), "session-state" if schema.new else "state": data["bgpState"].lower(),
            "remote-as": data.get("remoteAs") or (group | settings).get("remote-as"),
            "local-as": {"asn": data["localAs"]}, "peer-group": data.get("peerGroup", "none"),
            "type": settings.get("type", "numbered"),
            "address-family": {FAMILIES[name]: address_family(data, name) for name in at(data, "addressFamilyInfo")}}


def neighbours(config: Tree, schema: Schema) -> Tree:
    bgp = at(config, "vrf", "default", "router", "bgp")
    settings = {name: peer for key, peer in at(bgp, "neighbor").items() for name in expand(key)}
    return {name: neighbour(data, settings[name], at(bgp, "peer-group", settings[name].get("peer-group", "")), schema)
            for name, data in ask("bgpd", "show bgp neighbors").items() if name in settings}


def has_all_sessions() -> bool:
    return all(data["bgpState"] == "Established" for data in ask("bgpd", "show bgp neighbors").values())


def next_hops(vni: int) -> Tree:
    return {readable(address).removeprefix(MAPPED): {"router-mac": hop["routerMac"]}
            for address, hop in ask("zebra", f"show evpn next-hops vni {vni}").items() if isinstance(hop, dict)}


def bgp_info(vni: int) -> Tree:
    data = ask("bgpd", f"show bgp l2vpn evpn vni {vni}")
    return {**renamed(data, BGP_INFO), **{f"{way}-route-target": dict.fromkeys(data.get(f"{way}Rts", []), {})
                                          for way in ("import", "export")}}


def evpn(kernel: Kernel, vrf: str, vni: int) -> Tree:
    """The devices are named as on a switch."""
    data, svi, hops = ask("zebra", f"show evpn vni {vni}"), kernel.l3vni_device(vrf), next_hops(vni)
    return {"vni": {str(vni): {}}, "state": data.get("state", "Down"), "prefix-routes-only": "off",
            **renamed(data, {"routerMac": "router-mac", "sysMac": "system-mac"}),
            "nexthop-count": len(hops), "router-mac-count": len({hop["router-mac"] for hop in hops.values()}),
            **({"svi": svi, "vlan": kernel.links[svi].tag, "vxlan-interface": "vxlan99"} if svi else {})}


def roce(config: Tree, schema: Schema) -> Tree:
    """A switch without RoCE shows neither a state nor a mode."""
    settings = at(config, "qos", "roce")
    return {"mode": "lossless", **settings} if schema.is_on(settings) else {}


def vxlan(config: Tree, schema: Schema) -> Tree:
    settings = at(config, "nve", "vxlan")
    if not schema.is_on(settings):
        return dict(schema.off)
    return {"mtu": 9216, "port": 4789, **{way: {"dscp": {"action": "derive"}}
                                          for way in ("encapsulation", "decapsulation")},
            **settings, "source": {"address": schema.vtep_of(config)}}
