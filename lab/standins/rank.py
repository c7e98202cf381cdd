"""Stands in for the stock scheduler driver: base64 XML in, a plan out, and reasons on stderr.

It knows PCI devices, MEMORY, a SCHED_RANK that is one attribute, and a limit of VMs a host and round.
Faults: max-host (that limit, else 1).
"""
import base64
import sys
from collections import Counter
from xml.etree.ElementTree import Element, fromstring

from lab import faults
from lab.standins.oned import pci
from lab.standins.oned.objects import Host, Refusal
from lab.standins.oned.template import Vector, element, fields


def vectors(node: Element, path: str) -> list[Vector]:
    return [{member.tag: member.text or "" for member in found} for found in node.findall(path)]


def by_id(root: Element, path: str) -> dict[int, Element]:
    return {int(node.findtext("ID", "")): node for node in root.findall(path)}


def main() -> None:
    root = fromstring(base64.b64decode(sys.stdin.read()))
    vms, nodes = by_id(root, "VM_POOL/VM"), by_id(root, "HOST_POOL/HOST")
    hosts = {number: Host(number, "", devices=vectors(node, "HOST_SHARE/PCI_DEVICES/PCI"))
             for number, node in nodes.items()}
    dispatched: Counter[int] = Counter()
    actions = ""
    for vm_id, requirement in sorted(by_id(root, "REQUIREMENTS/VM").items()):
        vm = vms[vm_id]
        rank = vm.findtext("USER_TEMPLATE/SCHED_RANK", "NONE")
        for number in sorted((int(node.text or "") for node in requirement.findall("HOSTS/ID")),
                             key=lambda number: (-int(nodes[number].findtext(f"TEMPLATE/{rank}", "0")), number)):
            if (dispatched[number] >= int(faults.get("frontend", "max-host") or 1)
                    or int(vm.findtext("TEMPLATE/MEMORY", "0")) * 1024
                    > int(nodes[number].findtext("HOST_SHARE/MAX_MEM", ""))):
                continue
            try:
                pci.book(hosts[number], vm_id, vectors(vm, "TEMPLATE/PCI"))
            except Refusal:
                continue
            dispatched[number] += 1
            actions += element("ACTION", fields(VM_ID=vm_id, HOST_ID=number, DS_ID=0, OPERATION="deploy"))
            break
        else:
            print(f"ERROR: {vm_id} Cannot dispatch VM to any Host.", file=sys.stderr)
    print(f'<?xml version="1.0" encoding="UTF-8"?>\n<PLAN><ID>-1</ID>{actions}</PLAN>')
