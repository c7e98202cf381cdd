"""The XML-RPC methods of vNets and ACL rules, and how a NIC gets its lease."""
import itertools
from ipaddress import IPv4Address
from typing import Any, Iterator

from lab.standins.oned import rights
from lab.standins.oned.objects import (
    INTERNAL, WRONG_STATE, Group, Refusal, User, Vm, Vnet, fetch, mac_number, mac_text, pool_xml)
from lab.standins.oned.rights import ADMIN, INDIVIDUAL, MANAGE, NET, USE, Rule
from lab.standins.oned.template import Template, Vector

# A range's value comes before the vNet's, and both before the NIC's.
IMPOSED = ("VN_MAD", "PHYDEV", "BRIDGE", "VLAN_ID")
# The NIC's own value comes first.
INHERITED = ("VLAN_TAGGED_ID", "CVLANS", "IP_LINK_CONF", "DNS")
# A change of these reaches the NICs that exist.
UPDATED = ("PHYDEV", "VLAN_ID", "VLAN_TAGGED_ID", "CVLANS")


class Networks:
    groups: dict[int, Group]
    users: dict[int, User]
    vms: dict[int, Vm]
    serial: Iterator[int]

    def __init__(self) -> None:
        self.vnets: dict[int, Vnet] = {}
        self.vnet_templates: dict[int, str] = {}
        self.rules: dict[int, Rule] = {}
        self.rule_serial = itertools.count()
        self.range_serial = itertools.count(1)

    def vnet_for(self, user: User, number: int, right: int, despite_lock: bool = False) -> Vnet:
        return rights.authorise(self.rules, user, fetch(self.vnets, number, "virtual network"), right, despite_lock)

    def add_rule(self, rule: Rule) -> int:
        if rule in self.rules.values():
            raise Refusal(INTERNAL, "Rule already exists")
        self.rules[number := next(self.rule_serial)] = rule
        return number

    def acl_delrule(self, user: User, number: int) -> int:
        fetch(self.rules, number, "rule")
        del self.rules[number]
        return number

    def acl_info(self, user: User) -> str:
        return pool_xml("ACL", (rule.xml(number) for number, rule in self.rules.items()))

    def check_name(self, name: str, owner: User) -> None:
        for vnet in self.vnets.values():
            if vnet.name == name and vnet.user is owner:
                raise Refusal(INTERNAL, f"NAME is already taken by NET {vnet.id}.")

    def add_range(self, vnet: Vnet, given: Vector) -> None:
        first = mac_text(0x020000000000 | next(self.range_serial) << 16)
        vnet.ranges.append({"MAC": first, **given, "AR_ID": str(len(vnet.ranges))})

    def add_vnet(self, user: User, template: Template, parent: str = "") -> int:
        name, ranges = template.take("NAME").get("NAME"), template.take("AR").vectors("AR")
        self.check_name(name, user)
        vnet = Vnet(next(self.serial), name, user, user.group, template, parent)
        tag = template.get("VLAN_ID")
        template.set("BRIDGE", template.get("BRIDGE") or (f"onebr.{tag}" if tag else f"onebr{vnet.id}"))
        for given in ranges:
            self.add_range(vnet, given)
        self.vnets[vnet.id] = vnet
        return vnet.id

    def vn_allocate(self, user: User, text: str, cluster: int) -> int:
        return self.add_vnet(user, Template(text))

    def vntemplate_allocate(self, user: User, text: str) -> int:
        number = next(self.serial)
        self.vnet_templates[number] = text
        return number

    def vntemplate_instantiate(self, user: User, number: int, name: str, extra: str) -> int:
        """Anyone may, as with a template that its owner has shared."""
        template = Template(fetch(self.vnet_templates, number, "virtual network template"))
        template.set("NAME", name)
        return self.add_vnet(user, template)

    def vntemplate_chmod(self, user: User, number: int, *bits: object) -> int:
        return number

    def vn_add_ar(self, user: User, number: int, text: str) -> int:
        self.add_range(self.vnet_for(user, number, ADMIN), Template(text).vectors("AR")[0])
        return number

    def vn_update_ar(self, user: User, number: int, text: str) -> int:
        given = Template(text).vectors("AR")[0]
        ranges = self.vnet_for(user, number, MANAGE).ranges
        old = ranges[int(given["AR_ID"])]
        ranges[int(given["AR_ID"])] = {"SIZE": old["SIZE"], **given, "TYPE": old["TYPE"], "MAC": old["MAC"]}
        return number

    def vn_reserve(self, user: User, number: int, text: str) -> int:
        """The addresses must be free and in a row.  The child inherits the whole template."""
        parent, wish = self.vnet_for(user, number, USE), Template(text)
        size = int(wish.get("SIZE"))
        if parent.parent:
            raise Refusal(WRONG_STATE, "Cannot reserve addresses from a reserved VNET")
        found = next(((source, first) for source, first in parent.free_addresses()
                      if wish.get("MAC", first) == first and wish.get("AR_ID", source["AR_ID"]) == source["AR_ID"]
                      and parent.has_free_run(source, first, size)), None)
        if not found:
            raise Refusal(WRONG_STATE, "Not enough free addresses in an address range")
        if wish.get("NETWORK_ID"):
            child = self.vnet_for(user, int(wish.get("NETWORK_ID")), MANAGE)
            if child.parent != str(number):
                raise Refusal(WRONG_STATE, "New reservations have to be from the same network")
        else:
            template = Template()
            template.items = [*parent.template.items, ("NAME", wish.get("NAME"))]
            child = self.vnets[self.add_vnet(user, template, str(number))]
        source, first = found
        self.add_range(child, {**source, "MAC": first, "SIZE": str(size), "PARENT_NETWORK_AR_ID": source["AR_ID"]})
        parent.reserved |= {mac_text(mac_number(first) + index): child.id for index in range(size)}
        return child.id

    def vn_update(self, user: User, number: int, text: str, merge: int) -> int:
        """Any tag is taken, as from a group that has a VLAN rule for it."""
        vnet = self.vnet_for(user, number, MANAGE)
        old, given = {key: vnet.template.get(key) for key in (*UPDATED, "BRIDGE")}, Template(text)
        vnet.template = vnet.template if merge else Template()
        vnet.template.merge(given)
        vnet.template.set("BRIDGE", vnet.template.get("BRIDGE") or old["BRIDGE"])
        changed = {key: vnet.template.get(key) for key in UPDATED if vnet.template.get(key) != old[key]}
        for vm_id in set(vnet.leases.values()):
            for nic in self.vms[vm_id].template.vectors("NIC"):
                if nic.get("NETWORK_ID") == str(number):
                    nic.update(changed)
        return number

    def vn_rename(self, user: User, number: int, name: str) -> int:
        vnet = self.vnet_for(user, number, MANAGE)
        if name != vnet.name:
            self.check_name(name, vnet.user)
        vnet.name = name
        return number

    def vn_delete(self, user: User, number: int) -> int:
        vnet = self.vnet_for(user, number, MANAGE)
        if vnet.leases or vnet.reserved:
            raise Refusal(WRONG_STATE, "Cannot delete virtual network. Can not remove a virtual network with leases "
                                       "in use")
        if vnet.parent:
            parent = self.vnets[int(vnet.parent)]
            parent.reserved = {mac: child for mac, child in parent.reserved.items() if child != number}
        self.rules = {key: rule for key, rule in self.rules.items() if rule.resource != NET | INDIVIDUAL | number}
        return self.vnets.pop(number).id

    def vn_chown(self, user: User, number: int, uid: int, gid: int) -> int:
        vnet = self.vnet_for(user, number, MANAGE)
        owner = self.users.get(uid, vnet.user)
        if owner is not vnet.user:
            self.check_name(vnet.name, owner)
        vnet.user, vnet.group = owner, self.groups.get(gid, vnet.group)
        return number

    def vn_chmod(self, user: User, number: int, *bits: Any) -> int:
        vnet = self.vnet_for(user, number, MANAGE)
        for place, bit in enumerate(reversed(bits)):
            if bit != -1:
                vnet.mode = vnet.mode & ~(1 << place) | bit << place
        return number

    def vn_lock(self, user: User, number: int, level: int, test: bool) -> int:
        self.vnet_for(user, number, MANAGE, despite_lock=True).lock = {1: USE, 2: MANAGE, 3: ADMIN, 4: USE}[level]
        return number

    def vn_unlock(self, user: User, number: int) -> int:
        self.vnet_for(user, number, MANAGE, despite_lock=True).lock = 0
        return number

    def vn_info(self, user: User, number: int, decrypt: bool = False) -> str:
        return self.vnet_for(user, number, USE, despite_lock=True).xml()

    def vnpool_info(self, user: User, who: int, start: int, end: int) -> str:
        return pool_xml("VNET", (vnet.xml(with_leases=False) for vnet in self.vnets.values()
                                 if rights.allows(self.rules, user, vnet, USE)))

    def vnet_of(self, nic: Vector, owner: User) -> Vnet:
        """By name, it is the VM's owner's unless the NIC names another."""
        uid = int(nic.get("NETWORK_UID", owner.id))
        named = [vnet.id for vnet in self.vnets.values() if vnet.name == nic.get("NETWORK") and (
            vnet.user.name == nic["NETWORK_UNAME"] if "NETWORK_UNAME" in nic else vnet.user.id == uid)]
        return fetch(self.vnets, int(nic.get("NETWORK_ID", (named or [-1])[0])), "virtual network")

    def authorise_nic(self, user: User, nic: Vector) -> None:
        """oned does not look at the vNet of a NIC whose mode is auto, even if it names one."""
        if nic.keys() & {"NETWORK", "NETWORK_ID"} and nic.get("NETWORK_MODE", "").upper() != "AUTO":
            nic["NETWORK_ID"] = str(rights.authorise(self.rules, user, self.vnet_of(nic, user), USE).id)

    def connect(self, vm: Vm, nic: Vector) -> None:
        """A NIC that is only floating gets the vNet's bridge and tag without a lease."""
        vnet = self.vnet_of(nic, vm.user)
        source: Vector = {}
        if nic.get("FLOATING_IP") == nic.get("FLOATING_ONLY") == "YES":
            nic["MAC"] = mac_text(0x0200ff000000 | int(nic["NIC_ID"]))
        elif found := next((free for free in vnet.free_addresses() if nic.get("MAC", free[1]) == free[1]), None):
            source, nic["MAC"] = found
            vnet.leases[nic["MAC"]] = vm.id
            if source.get("TYPE") == "IP4":
                nic["IP"] = str(IPv4Address(source["IP"]) + (mac_number(nic["MAC"]) - mac_number(source["MAC"])))
        else:
            raise Refusal(INTERNAL, f"Cannot get IP/MAC lease from virtual network {vnet.id}.")
        nic.update(NETWORK=vnet.name, NETWORK_ID=str(vnet.id))
        nic.update({key: value for key in IMPOSED if (value := source.get(key) or vnet.template.get(key))})
        for key in INHERITED:
            inherited = (vnet.template.vectors(key) or [{key: source.get(key) or vnet.template.get(key)}])[0]
            nic.update({name: value for name, value in inherited.items() if value and not nic.get(name)})
