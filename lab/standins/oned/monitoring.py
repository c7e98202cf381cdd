"""monitord: what oned learns from its hosts.

A host's faults: late-domains (it is heard from, but not which domains it runs), late-devices (nor which PCI devices
it has).
"""
import time
from contextlib import suppress

from lab import faults
from lab.standins.oned import drivers, pci
from lab.standins.oned.api import Api
from lab.standins.oned.objects import HOST_DISABLED, HOST_ERROR, HOST_MONITORED, HOST_OFFLINE
from lab.standins.oned.scheduler import Scheduler
from lab.standins.oned.states import LcmState, State
from lab.standins.oned.template import Template

SILENCE_SECONDS = 12


class Monitoring:
    """Its public methods are the XML-RPC methods lab.*, in place of monitord's datagrams."""

    def __init__(self, api: Api, scheduler: Scheduler) -> None:
        self.api = api
        self.scheduler = scheduler
        self.heard: dict[int, float] = {}
        self.answered = 0

    def calls(self) -> int:
        """How many have come from outside the lab's own code."""
        return self.answered

    def lose(self, host_id: int) -> None:
        self.api.hosts[host_id].state = HOST_ERROR
        for vm in (self.api.vms[number] for number in self.api.hosts[host_id].vms):
            if vm.condition == "RUNNING":
                self.api.life.enter(vm, LcmState.UNKNOWN)

    def system(self, host_id: int, success: bool, output: str) -> bool:
        host = self.api.hosts[host_id]
        if not success:
            host.template.set("ERROR", output)
            self.lose(host_id)
        elif host.state != HOST_OFFLINE:
            # One stray line loses the whole message.
            with suppress(ValueError):
                host.template.merge(Template(output if output.endswith("\n") else "["))
            if not faults.get(host.name, "late-devices"):
                pci.refresh(host)
            host.state = HOST_DISABLED if host.state == HOST_DISABLED else HOST_MONITORED
        return True

    def domains(self, host_id: int, seen_at: float, names: list[str]) -> bool:
        host = self.api.hosts[host_id]
        if host.state == HOST_ERROR and host_id not in self.heard:
            host.state = HOST_MONITORED
        self.heard[host_id] = time.monotonic()
        if faults.get(host.name, "late-domains"):
            return True
        for vm in (self.api.vms[number] for number in list(host.vms)):
            if vm.host is host and vm.changed_at + 1 < seen_at and host.state != HOST_ERROR:
                if vm.condition in ("RUNNING", "UNKNOWN") and f"one-{vm.id}" not in names:
                    self.api.life.enter(vm, State.POWEROFF)
                elif vm.condition in ("POWEROFF", "UNKNOWN") and f"one-{vm.id}" in names:
                    self.api.life.enter(vm, LcmState.RUNNING)
        return True

    def place(self, vm_id: int, host_id: int, state: str) -> bool:
        """For the benchmarks, which play the drivers themselves.  No hook hears of it."""
        vm = self.api.vms[vm_id]
        self.api.life.place(vm, self.api.hosts[host_id])
        vm.state, vm.lcm_state = State.ACTIVE, LcmState[state]
        return True

    def enter(self, vm_id: int, state: str) -> bool:
        self.api.life.enter(self.api.vms[vm_id], State[state] if state in State.__members__ else LcmState[state])
        return True

    def hook_input(self, vm_id: int) -> str:
        return self.api.vms[vm_id].hook_xml()

    def sync(self, chosen: list[int] | None = None) -> bool:
        return all([drivers.copy_remotes(self.api.hosts[number]) for number in chosen or self.api.hosts])

    def restart(self) -> bool:
        self.api.read_config()
        return True

    def idle(self) -> bool:
        return self.scheduler.is_idle() and self.api.life.is_idle() and self.scheduler.is_idle()

    def tick(self) -> None:
        for host_id, heard in list(self.heard.items()):
            if time.monotonic() > heard + SILENCE_SECONDS:
                del self.heard[host_id]
                if host_id in self.api.hosts:
                    self.lose(host_id)
