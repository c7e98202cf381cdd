"""Who may do what to a vNet: its permission bits, its lock and the ACL rules."""
from dataclasses import dataclass

from lab.standins.oned.objects import AUTHORIZATION, Refusal, User, Vnet
from lab.standins.oned.template import element, fields

INDIVIDUAL, GROUP, ALL, NET, DATASTORE = (1 << bit for bit in (32, 33, 34, 38, 44))
USE, MANAGE, ADMIN = 1, 2, 4
NAMES = {USE: "USE", MANAGE: "MANAGE", ADMIN: "ADMIN"}
# The part of a rule's resource that says which objects, and not of what kinds.
SELECTOR = (1 << 36) - 1


@dataclass(frozen=True)
class Rule:
    who: int
    resource: int
    rights: int

    def xml(self, number: int) -> str:
        return element("ACL", fields(ID=number, USER=f"{self.who:x}", RESOURCE=f"{self.resource:x}",
                                     RIGHTS=f"{self.rights:x}", ZONE=f"{INDIVIDUAL:x}"))


def default_vdc_rule(group: int) -> Rule:
    return Rule(GROUP | group, NET | DATASTORE | ALL, USE)


def groups_of(user: User) -> list[int]:
    return [user.group.id, *user.other_groups]


def is_admin(user: User) -> bool:
    return user.id == 0 or 0 in groups_of(user)


def allows(rules: dict[int, Rule], user: User, vnet: Vnet, right: int) -> bool:
    """Leaves the lock aside.  A rule for all vNets does not cover reservations."""
    bit = {USE: 4, MANAGE: 2, ADMIN: 1}[right]
    whos = {ALL, INDIVIDUAL | user.id, *(GROUP | group for group in groups_of(user))}
    selectors = {INDIVIDUAL | vnet.id, GROUP | vnet.group.id, *([] if vnet.parent else [ALL])}
    return bool(is_admin(user) or vnet.mode & bit or (vnet.user is user and vnet.mode >> 6 & bit)
                or (vnet.group.id in groups_of(user) and vnet.mode >> 3 & bit)
                or any(rule.who in whos and rule.resource & NET and rule.resource & SELECTOR in selectors
                       and rule.rights & right for rule in rules.values()))


def authorise(rules: dict[int, Rule], user: User, vnet: Vnet, right: int, despite_lock: bool = False) -> Vnet:
    """A lock holds for oneadmin too."""
    locked = not despite_lock and 0 < vnet.lock <= right
    if locked and is_admin(user):
        raise Refusal(AUTHORIZATION, f"User [{user.id}] : NET is locked. [{vnet.id}].")
    if locked or not allows(rules, user, vnet, right):
        raise Refusal(AUTHORIZATION, f"User [{user.id}] : Not authorized to perform {NAMES[right]} NET [{vnet.id}].")
    return vnet
