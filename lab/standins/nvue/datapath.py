"""Makes the kernel and FRR follow a configuration.  A VRF is a network namespace, and a VLAN a bridge.

Only untagged frames are carried, on access ports and trunks; tagged VLANs exist in the configuration alone.
"""
import copy
import json
import os
import re
import socket
from pathlib import Path
from typing import Optional

from lab import faults
from lab.layout import RAILS
from lab.node import LabError, sh, wait_for, write
from lab.standins.nvue import frr, ifupdown
from lab.standins.nvue.config import Schema, Tree, at, untagged_vlan
from lab.standins.nvue.kernel import Kernel, Route

UPLINK = "swp63"


def ip(vrf: str, *commands: str) -> None:
    sh("ip", *([] if vrf == "default" else ["-n", vrf]), "-batch", "-", stdin="\n".join(commands))


def zebra_sees(vrf: str) -> bool:
    return bool(re.search(rf"vrf {vrf} id \d", frr.run("zebra", "show vrf")))


def neighbours(port: str) -> Tree:
    """What LLDP hears.  The fault 'crossed' names two ports whose cables are swapped."""
    crossed = (faults.get(socket.gethostname(), "crossed") or "").split()
    port = dict(zip(crossed, reversed(crossed))).get(port, port)
    return {f"{rail.host}.lab": {
        "age": "60", "chassis": {"system-name": f"{rail.host}.lab"},
        "port": {"name": "02:00:00:00:00:01", "type": "mac", "description": f"enp{int(rail.address[5:7], 16)}s0f0np0"}}
        for rail in RAILS if (rail.leaf, rail.port) == (socket.gethostname(), port)}


class Datapath:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.asn = 0
        self.vrfs: dict[str, Optional[str]] = {"default": None}
        self.ports: dict[str, tuple[str, list[str], bool]] = {
            path.name: ("default", [], False) for path in Path("/sys/class/net").glob("swp*")
            if path.name != UPLINK}
        self.vlans: dict[str, str] = {}
        self.access: dict[str, str] = {}
        self.bridged: dict[str, Tree] = {}
        self.kernel = Kernel()

    def describe(self, config: Tree) -> None:
        self.kernel = ifupdown.build(config, self.schema, [*sorted(self.ports), UPLINK], self.kernel)

    def routes(self) -> list[Route]:
        """Those that FRR has put into the namespaces."""
        kernel, found = self.kernel, []
        for vrf in [name for name, vni in list(self.vrfs.items()) if vni or name == "default"]:
            shown = sh("ip", *([] if vrf == "default" else ["-n", vrf]), "-j", "route", "show", "proto", "bgp",
                       check=False).stdout
            for route in json.loads(shown or "[]"):
                if vrf == "default":
                    found.append(Route(vrf, route["dst"], UPLINK, "fe80::4638:39ff:fe00:1", "bgp"))
                elif device := kernel.l3vni_device(vrf):
                    found.append(Route(vrf, route["dst"], device, route["gateway"], "bgp", onlink=True))
        return found

    def advertised_vni(self, vrf: Tree) -> Optional[str]:
        family = at(vrf, "router", "bgp", "address-family", "ipv4-unicast")
        needed = [at(vrf, "evpn"), at(vrf, "router", "bgp"), family,
                  at(family, "redistribute", "connected"), at(family, "route-export", "to-evpn")]
        vnis = list(at(vrf, "evpn", "vni"))
        return vnis[0] if vnis and all(map(self.schema.is_on, needed)) else None

    def connect(self, name: str, vni: str, config: Tree) -> None:
        # zebra notices a namespace late, and misses devices that were made before that.
        wait_for(lambda: zebra_sees(name), f"zebra to see {name}")
        # Made here and then moved, the device keeps its socket in the underlay.
        ip("default", f"link add vni{vni} type vxlan id {vni} dstport 4789 nolearning "
                      f"local {at(config, 'nve', 'vxlan', 'source', 'address')}",
           f"link set vni{vni} netns {name}")
        ip(name, "link add l3vni up type bridge", f"link set vni{vni} master l3vni up")
        frr.configure("zebra", f"vrf {name}", f"vni {vni}", "exit-vrf")
        frr.configure("bgpd", f"router bgp {self.asn} vrf {name}",
                      f"bgp router-id {at(config, 'router', 'bgp', 'router-id')}",
                      "address-family ipv4 unicast", "redistribute connected", "exit-address-family",
                      "address-family l2vpn evpn", "advertise ipv4 unicast")

    def end_bgp(self, name: str) -> bool:
        """bgpd refuses until zebra has told it that the VNI is gone."""
        try:
            frr.configure("bgpd", f"no router bgp {self.asn} vrf {name}")
        except LabError:
            return False
        return True

    def disconnect(self, name: str, vni: str) -> None:
        frr.configure("zebra", f"vrf {name}", f"no vni {vni}", "exit-vrf")
        wait_for(lambda: self.end_bgp(name), f"bgpd to let go of {name}")
        ip(name, f"link delete vni{vni}", "link delete l3vni")

    def set_port(self, name: str, wanted: tuple[str, list[str], bool]) -> None:
        vrf, addresses, up = wanted
        if self.ports[name][0] != vrf:
            ip(self.ports[name][0],
               f"link set {name} netns {os.getpid() if vrf == 'default' else vrf}")
        ip(vrf, f"address flush dev {name}", *(f"address add {a} dev {name}" for a in addresses),
           f"link set {name} {'up' if up else 'down'}")
        self.ports[name] = wanted

    def follow_vlans(self, config: Tree) -> None:
        defined = at(config, "bridge", "domain", "br_default", "vlan")
        access = {name: vlan for name in self.ports
                  if self.ports[name][0] == "default" and (vlan := untagged_vlan(config, name))}
        vlans = {vlan: next(iter(at(defined, vlan, "vni")), "") for vlan in access.values()}
        commands = [f"link set {name} nomaster" for name in self.access.keys() - access.keys()
                    if self.ports[name][0] == "default"]
        for vlan, vni in self.vlans.items() - vlans.items():
            commands += [f"link delete vlan{vlan}", *([f"link delete vni{vni}"] if vni else [])]
        for vlan, vni in vlans.items() - self.vlans.items():
            commands.append(f"link add vlan{vlan} up type bridge")
            if vni:
                commands.append(f"link add vni{vni} up master vlan{vlan} type vxlan id {vni} dstport 4789 nolearning "
                                f"local {at(config, 'nve', 'vxlan', 'source', 'address')}")
        if commands := commands + [f"link set {name} master vlan{vlan}" for name, vlan in access.items()]:
            ip("default", *commands)
        self.vlans, self.access = vlans, access
        self.bridged = {name: copy.deepcopy(bridge) for name in self.ports
                        if (bridge := at(config, "interface", name, "bridge"))}
        for name in self.bridged.keys() & access.keys():
            if "access" not in (running := self.bridged[name]["domain"]["br_default"]):
                running["untagged"] = int(access[name])

    def follow(self, config: Tree) -> None:
        keys = at(config, "system", "aaa", "user", "onefabric", "ssh", "authorized-key").values()
        write(Path("/var/lib/onefabric/.ssh/authorized_keys2"),
              "".join(f"{key.get('type')} {key.get('key')}\n" for key in keys), owner="onefabric")
        self.asn = at(config, "router", "bgp", "autonomous-system") or self.asn
        wanted = {name: self.advertised_vni(vrf) for name, vrf in config["vrf"].items()}
        for name in wanted.keys() - self.vrfs.keys():
            sh("ip", "netns", "add", name)
            sh("ip", "netns", "exec", name, "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward")
            ip(name, "link set lo up")
            self.vrfs[name] = None
        for name, vni in self.vrfs.items():
            if vni and wanted.get(name) != vni:
                self.disconnect(name, vni)
                self.vrfs[name] = None
        for name, vni in wanted.items():
            if vni and not self.vrfs[name]:
                self.connect(name, vni, config)
                self.vrfs[name] = vni
        for name in self.ports:
            port = at(config, "interface", name)
            state = (self.schema.vrf_of(port), self.schema.addresses_of(port),
                     bool(port) and "down" not in at(port, "link", "state"))
            if state != self.ports[name]:
                self.set_port(name, state)
        self.follow_vlans(config)
        self.describe(config)
        for name in self.vrfs.keys() - wanted.keys() - {"default"}:
            sh("ip", "netns", "delete", name)
            wait_for(lambda: not zebra_sees(name), f"zebra to forget {name}")
            del self.vrfs[name]

    def operational(self, name: str) -> Optional[Tree]:
        if name not in self.ports:
            return None
        vrf, addresses, up = self.ports[name]
        shown = sh("ip", *([] if vrf == "default" else ["-n", vrf]), "-j", "link", "show", name,
                   check=False).stdout
        status = "up" if shown and "LOWER_UP" in json.loads(shown)[0]["flags"] else "down"
        link: Tree = {"state": {status: {}}, "mtu": 9216}
        if self.schema.new:
            link |= {"admin-status": "up" if up else "down", "oper-status": status}
        return {"type": "swp", "link": link, "lldp": {"neighbor": neighbours(name) if up else {}},
                **({"bridge": self.bridged[name]} if name in self.bridged else {}),
                **self.schema.layer3(vrf, {address: {} for address in addresses})}
