"""Rounds of the scheduler's driver, and the carrying out of their plans, one action a host at a time."""
import base64
import re
import threading
import time
import traceback
from xml.etree import ElementTree

from lab.node import sh
from lab.standins.oned.api import Api
from lab.standins.oned.objects import HOST_MONITORED, Refusal, Vm
from lab.standins.oned.states import State
from lab.standins.oned.template import element, fields, reloaded

RETRY_SECONDS = 3


class Scheduler:
    def __init__(self, api: Api, lock: threading.RLock) -> None:
        self.api = api
        self.lock = lock
        # The pending VMs that a round has dealt with.
        self.known: set[tuple[int, float]] = set()
        self.in_round = False

    def pending(self) -> set[tuple[int, float]]:
        return {(vm.id, vm.changed_at) for vm in list(self.api.vms.values())
                if vm.state == State.PENDING and self.requirement(vm)}

    def is_idle(self) -> bool:
        return not self.pending() - self.known and not self.in_round

    def requirement(self, vm: Vm) -> str:
        named = re.fullmatch(r"ID = (\d+)", vm.user_template.get("SCHED_REQUIREMENTS"))
        return "".join(fields(ID=host.id) for host in self.api.hosts.values()
                       if host.state == HOST_MONITORED and (not named or int(named[1]) == host.id))

    def driver_input(self) -> str:
        vms = [vm for vm in self.api.vms.values() if vm.state == State.PENDING and self.requirement(vm)]
        if not vms:
            return ""
        parts: dict[str, list[str]] = {
            "VM_POOL": [vm.xml() for vm in vms],
            "HOST_POOL": [host.xml() for host in self.api.hosts.values() if host.state == HOST_MONITORED],
            "DATASTORE_POOL": [], "VNET_POOL": [], "VM_GROUP_POOL": [],
            "CLUSTER_POOL": [cluster.xml() for cluster in self.api.clusters.values()],
            "REQUIREMENTS": [element("VM", fields(ID=vm.id) + element("HOSTS", self.requirement(vm)))
                             for vm in vms]}
        text = "".join(element(name, "".join(objects)) for name, objects in parts.items())
        return reloaded(element("SCHEDULER_DRIVER_ACTION", text))

    def ask_driver(self, text: str) -> list[tuple[int, int]]:
        name = re.findall(r"-p (\S+)", self.api.config.vectors("SCHED_MAD")[0]["ARGUMENTS"])[0]
        result = sh(f"/var/lib/one/remotes/scheduler/{name}/place", check=False, timeout=3600,
                    stdin=base64.b64encode(text.encode()).decode())
        print(result.stderr, end="", flush=True)
        for vm_id, message in re.findall(r"(?m)^ERROR: (\d+) (.*)", result.stderr):
            self.api.vms[int(vm_id)].user_template.set("SCHED_MESSAGE", f"{time.ctime()}: {message[:100]}")
        return [(int(action.findtext("VM_ID", "")), int(action.findtext("HOST_ID", "")))
                for action in ([] if result.returncode else ElementTree.fromstring(result.stdout).findall("ACTION"))]

    def carry_out(self, plan: list[tuple[int, int]]) -> None:
        busy: dict[int, tuple[Vm, int]] = {}

        def finish(host_id: int) -> None:
            vm, records = busy.pop(host_id)
            while len(vm.history) == records and re.fullmatch("PROLOG|BOOT(_UNDEPLOY|_STOPPED)?", vm.condition):
                time.sleep(0.02)

        for vm_id, host_id in plan:
            if host_id in busy:
                finish(host_id)
            vm = self.api.vms[vm_id]
            with self.lock:
                vm.user_template.take("SCHED_MESSAGE")
                try:
                    self.api.life.deploy(vm, self.api.hosts[host_id])
                    busy[host_id] = vm, len(vm.history)
                except Refusal as refusal:
                    vm.user_template.set("ERROR", str(refusal))
        for host_id in list(busy):
            finish(host_id)

    def run(self) -> None:
        """A round follows a new pending VM, the end of a plan, or a pause."""
        due = 0.0
        while True:
            time.sleep(0.2)
            with self.lock:
                pending = self.pending()
                text = self.driver_input() if pending - self.known or time.monotonic() > due else ""
                self.in_round = bool(text)
            try:
                plan = self.ask_driver(text) if text else []
                self.carry_out(plan)
                if text:
                    self.known, due = pending, 0 if plan else time.monotonic() + RETRY_SECONDS
            except Exception:
                traceback.print_exc()
            self.in_round = False
