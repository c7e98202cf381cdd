"""A client of oned's XML-RPC API, for the demo and the tests."""
import time
import xmlrpc.client
from typing import Any
from xml.etree import ElementTree

from lab.layout import ENDPOINT
from lab.node import LabError, wait_for
from lab.standins.oned.states import LcmState, State

PASSWORD = "lab-password"


def state_of(vm: ElementTree.Element) -> str:
    """The LCM state of an active VM, else its state."""
    state = State(int(vm.findtext("STATE", "")))
    return (LcmState(int(vm.findtext("LCM_STATE", ""))) if state == State.ACTIVE else state).name


class OpenNebula:
    def __init__(self, credentials: str, endpoint: str = ENDPOINT) -> None:
        self.credentials = credentials
        self.endpoint = endpoint

    @property
    def server(self) -> xmlrpc.client.ServerProxy:
        return xmlrpc.client.ServerProxy(self.endpoint)

    def as_user(self, name: str) -> "OpenNebula":
        return OpenNebula(f"{name}:{PASSWORD}", self.endpoint)

    def call(self, method: str, *arguments: Any) -> Any:
        with self.server as server:
            reply = getattr(server, f"one.{method}")(self.credentials, *arguments)
        if not reply[0]:
            raise LabError(reply[1])
        return reply[1]

    def xml(self, method: str, *arguments: Any) -> ElementTree.Element:
        return ElementTree.fromstring(self.call(method, *arguments))

    def info(self, kind: str, number: int) -> ElementTree.Element:
        return self.xml(f"{kind}.info", number)

    def find(self, kind: str, id_or_name: str) -> int:
        for node in self.xml(f"{kind}pool.info", *([-2, -1, -1] if kind in ("vn", "template") else [])):
            if id_or_name in (node.findtext("ID"), node.findtext("NAME")):
                return int(node.findtext("ID", ""))
        raise LabError(f"there is no {kind} {id_or_name}")

    def state(self, vm_id: int) -> str:
        return state_of(self.info("vm", vm_id))

    def wait(self, vm_id: int, *states: str, seconds: float = 180) -> str:
        try:
            return wait_for(lambda: state if (state := self.state(vm_id)) in states else None,
                            f"VM {vm_id} to be {' or '.join(states)}", seconds)
        except LabError as error:
            raise LabError(f"{error}; it is {self.state(vm_id)}: "
                           f"{self.info('vm', vm_id).findtext('USER_TEMPLATE/ERROR')}") from None

    def force_update(self, host_id: int) -> None:
        """What 'onehost forceupdate' does."""
        self.call("host.status", host_id, 2)
        time.sleep(0.5)
        self.call("host.status", host_id, 0)
