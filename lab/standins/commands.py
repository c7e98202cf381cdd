"""The few onevm and onehost commands that one needs to play in the lab."""
import sys
import xmlrpc.client
from pathlib import Path
from xml.etree.ElementTree import Element

from lab.node import LabError
from lab.opennebula import OpenNebula

USAGE = """In the lab:
  onevm list | show VM | create FILE [USER] | deploy VM HOST
  onevm poweroff | resume | undeploy | terminate | suspend | stop VM
  onehost list | show HOST | update HOST FILE | sync | forceupdate HOST"""


def show_attributes(root: Element, *paths: str) -> None:
    for attribute in (found for path in paths for found in root.findall(path)):
        members = ", ".join(f'{member.tag}="{member.text or ""}"' for member in attribute)
        print(f"{attribute.tag}=" + (f"[ {members} ]" if members else f'"{attribute.text or ""}"'))


def run(one: OpenNebula, words: list[str]) -> None:
    match words:
        case ["onevm", "list"]:
            for vm in one.xml("vmpool.infoextended", -2, -1, -1, -1):
                print(vm.findtext("ID"), vm.findtext("UNAME"), vm.findtext("NAME"),
                      one.state(int(vm.findtext("ID", ""))), vm.findtext("*/*/HOSTNAME", ""))
        case ["onevm", "show", vm_id]:
            print(one.state(int(vm_id)))
            show_attributes(one.info("vm", int(vm_id)), "TEMPLATE/PCI", "TEMPLATE/CONTEXT", "TEMPLATE/ERROR",
                            "USER_TEMPLATE/*")
        case ["onevm", "create", file, *user]:
            owner = one.as_user(user[0]) if user else one
            print("ID:", owner.call("vm.allocate", Path(file).read_text(), False))
        case ["onevm", "deploy", vm_id, host]:
            one.call("vm.deploy", int(vm_id), one.find("host", host), False, -1)
        case ["onevm", action, vm_id]:
            one.call("vm.action", action, int(vm_id))
        case ["onehost", "list"]:
            for node in one.xml("hostpool.info"):
                print(node.findtext("ID"), node.findtext("NAME"), node.findtext("CLUSTER"))
        case ["onehost", "show", host]:
            show_attributes(one.info("host", one.find("host", host)), "TEMPLATE/*")
        case ["onehost", "update", host, file]:
            one.call("host.update", one.find("host", host), Path(file).read_text(), 1)
        case ["onehost", "sync", *rest]:
            one.server.lab.sync([one.find("host", host) for word in rest if word != "--force"
                                 for host in word.split(",")])
        case ["onehost", "forceupdate", host]:
            one.force_update(one.find("host", host))
        case _:
            sys.exit(USAGE)


def main() -> None:
    try:
        run(OpenNebula((Path.home() / ".one/one_auth").read_text().strip()),
            [Path(sys.argv[0]).name, *sys.argv[1:]])
    except (LabError, OSError, ValueError, xmlrpc.client.Error) as error:
        sys.exit(str(error))
