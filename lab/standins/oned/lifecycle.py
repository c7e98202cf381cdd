"""The life of a VM: its states, and which driver calls lie between them, or are left out."""
import threading
import time
import traceback
from contextlib import suppress
from typing import Callable, Union

from lab.standins.oned import drivers, numa, pci
from lab.standins.oned.drivers import Failure, kvm, network
from lab.standins.oned.hooks import HookManager
from lab.standins.oned.objects import WRONG_STATE, Host, Refusal, Vm, Vnet
from lab.standins.oned.states import LcmState as Lcm, State
from lab.standins.oned.template import Vector

AFTER_FAILED_BOOT: dict[Lcm, Union[State, Lcm]] = {
    Lcm.BOOT: Lcm.BOOT_FAILURE, Lcm.BOOT_POWEROFF: State.POWEROFF, Lcm.BOOT_UNKNOWN: Lcm.UNKNOWN,
    Lcm.BOOT_SUSPENDED: State.SUSPENDED, Lcm.BOOT_STOPPED: Lcm.BOOT_STOPPED_FAILURE,
    Lcm.BOOT_UNDEPLOY: Lcm.BOOT_UNDEPLOY_FAILURE, Lcm.BOOT_MIGRATE: Lcm.BOOT_MIGRATE_FAILURE}
FAILED = {after.name: before for before, after in AFTER_FAILED_BOOT.items()
          if after.name.endswith("FAILURE")}
STOPS = {"poweroff": (Lcm.SHUTDOWN_POWEROFF, State.POWEROFF),
         "terminate": (Lcm.SHUTDOWN, State.DONE),
         "undeploy": (Lcm.SHUTDOWN_UNDEPLOY, State.UNDEPLOYED),
         "suspend": (Lcm.SAVE_SUSPEND, State.SUSPENDED), "stop": (Lcm.SAVE_STOP, State.STOPPED)}


def require(vm: Vm, *conditions: str) -> None:
    if vm.condition not in conditions:
        raise Refusal(WRONG_STATE, f"This action is not available for state {vm.condition}")


class Lifecycle:
    def __init__(self, vnets: dict[int, Vnet]) -> None:
        self.vnets = vnets
        self.hooks = HookManager()
        self.threads: list[threading.Thread] = []

    def is_idle(self) -> bool:
        return not any(thread.is_alive() for thread in self.threads) and self.hooks.is_idle()

    def later(self, work: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                work()
            except Failure:
                pass
            except Exception:
                traceback.print_exc()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        self.threads = [thread, *(other for other in self.threads if other.is_alive())]

    def enter(self, vm: Vm, state: Union[State, Lcm]) -> None:
        if state in (State.DONE, State.UNDEPLOYED, State.STOPPED) and isinstance(state, State):
            self.leave_host(vm)
        if state is State.DONE:
            for vnet in self.vnets.values():
                vnet.leases = {mac: owner for mac, owner in vnet.leases.items() if owner != vm.id}
        vm.previous = vm.state, vm.lcm_state
        vm.state, vm.lcm_state = (State.ACTIVE, state) if isinstance(state, Lcm) else (
            state, Lcm.LCM_INIT)
        drivers.log(vm, f"New {'LCM state' if isinstance(state, Lcm) else 'state'} is {state.name}", "VM")
        vm.changed_at = time.monotonic()
        self.hooks.announce(vm)
        vm.previous = vm.state, vm.lcm_state

    def finish(self, vm: Vm, step: Lcm, state: Union[State, Lcm]) -> None:
        """The end of a step counts only if nobody has recovered the VM meanwhile."""
        if vm.condition == step.name:
            self.enter(vm, state)

    def leave_host(self, vm: Vm) -> None:
        if vm.history and vm.id in vm.host.vms:
            vm.host.vms.remove(vm.id)
            pci.release(vm.host, vm.id, vm.template.vectors("PCI"))

    def place(self, vm: Vm, host: Host) -> None:
        devices = vm.template.vectors("PCI")
        pci.book(host, vm.id, devices)
        try:
            for index, device in enumerate(devices):
                numa.seat(vm, device, devices[:index])
            numa.pin(host, vm)
        except Refusal:
            pci.release(host, vm.id, devices)
            raise
        host.vms.add(vm.id)
        vm.history.append(host)

    def deploy(self, vm: Vm, host: Host) -> None:
        require(vm, "PENDING", "HOLD", "STOPPED", "UNDEPLOYED")
        source = vm.host if vm.history else host
        self.place(vm, host)
        self.enter(vm, Lcm.PROLOG)

        def prolog() -> None:
            drivers.move_files(vm, source)
            self.boot(vm, vm.next_boot)

        self.later(prolog)

    def start_domain(self, vm: Vm, step: Lcm) -> None:
        host, xml = vm.host, vm.hook_xml()
        network(vm, host, "pre", xml)
        if step in (Lcm.BOOT_SUSPENDED, Lcm.BOOT_STOPPED, Lcm.BOOT_MIGRATE):
            kvm(vm, host, "restore", f"{drivers.directory(vm)}/checkpoint", host.name, vm.deploy_id)
        else:
            try:
                drivers.deploy(vm)
            except Failure:
                network(vm, host, "clean", xml)
                raise
        try:
            network(vm, host, "post", xml)
        except Failure:
            kvm(vm, host, "cancel", vm.deploy_id, host.name)
            network(vm, host, "clean", xml)
            raise

    def boot(self, vm: Vm, step: Lcm) -> None:
        def work() -> None:
            try:
                self.start_domain(vm, step)
                self.finish(vm, step, Lcm.RUNNING)
            except Failure:
                self.finish(vm, step, AFTER_FAILED_BOOT[step])

        self.enter(vm, step)
        self.later(work)

    def stop_domain(self, vm: Vm, host: Host, script: str) -> None:
        checkpoint = [f"{drivers.directory(vm)}/checkpoint"] if script == "save" else []
        kvm(vm, host, script, vm.deploy_id, *checkpoint, host.name)
        network(vm, host, "clean")

    def stop(self, vm: Vm, action: str, hard: bool) -> None:
        step, end = STOPS[action]

        def work() -> None:
            try:
                self.stop_domain(vm, vm.host, "save" if step.name.startswith("SAVE") else
                                 "cancel" if hard else "shutdown")
                self.finish(vm, step, end)
            except Failure:
                self.finish(vm, step, Lcm.RUNNING)

        vm.next_boot = Lcm.BOOT_STOPPED if action == "stop" else Lcm.BOOT_UNDEPLOY
        if vm.condition in ("RUNNING", "UNKNOWN"):
            self.enter(vm, step)
            self.later(work)
        elif action == "terminate" and vm.condition in FAILED:
            self.delete(vm)
        elif action == "terminate" and vm.state != State.ACTIVE:
            self.enter(vm, end)
        else:
            require(vm, *{"undeploy": ["POWEROFF"], "stop": ["SUSPENDED"]}.get(action, []))
            self.enter(vm, end)

    def act(self, vm: Vm, action: str) -> None:
        if action.removesuffix("-hard") in STOPS:
            self.stop(vm, action.removesuffix("-hard"), action.endswith("-hard"))
        elif action in ("reboot", "reboot-hard", "resched"):
            require(vm, "RUNNING")
        elif action in ("resume", "release") and vm.condition in ("STOPPED", "UNDEPLOYED", "HOLD"):
            self.enter(vm, State.PENDING)
        else:
            require(vm, *(["POWEROFF", "SUSPENDED", "UNKNOWN"] if action == "resume" else []))
            step = Lcm[f"BOOT_{vm.condition}"]
            vm.history.append(vm.host)
            self.boot(vm, step)

    def clean_up(self, vm: Vm, then: Callable[[], None]) -> None:
        """The devices are freed at once, and the domain is destroyed some time later."""
        host, xml, runs = vm.host, vm.hook_xml(), vm.condition != "POWEROFF"
        self.leave_host(vm)

        def work() -> None:
            with suppress(Failure):
                if runs:
                    kvm(vm, host, "cancel", vm.deploy_id, host.name)
                    network(vm, host, "clean", xml)
            then()

        self.later(work)

    def delete(self, vm: Vm) -> None:
        if vm.state == State.ACTIVE:
            self.clean_up(vm, lambda: None)
        self.enter(vm, State.DONE)

    def recover(self, vm: Vm, operation: int) -> None:
        match ["failure", "success", "retry", "delete", "recreate", "delete-db"][operation]:
            case "success":
                require(vm, *FAILED, *(step.name for step in AFTER_FAILED_BOOT))
                self.enter(vm, Lcm.RUNNING)
            case "failure":
                require(vm, *(step.name for step in AFTER_FAILED_BOOT))
                self.enter(vm, AFTER_FAILED_BOOT[vm.lcm_state])
            case "retry":
                require(vm, *FAILED)
                self.boot(vm, FAILED[vm.condition])
            case "delete":
                self.delete(vm)
            case "recreate":
                vm.next_boot = Lcm.BOOT
                self.clean_up(vm, lambda: self.enter(vm, State.PENDING))
                self.enter(vm, Lcm.CLEANUP_RESUBMIT)
            case _:
                self.enter(vm, State.DONE)

    def migrate(self, vm: Vm, host: Host, live: bool, power_off: bool) -> None:
        require(vm, "RUNNING", "POWEROFF", "UNKNOWN")
        condition, source = vm.condition, vm.host
        if vm.template.vectors("PCI") and (live or (condition == "RUNNING" and not power_off)):
            raise Refusal(WRONG_STATE, "Cannot migrate VM, use poweroff or poweroff-hard flag for "
                                       "migrating a VM with PCI devices")
        devices = [(entry, dict(entry)) for entry in vm.template.vectors("PCI")]
        self.place(vm, host)

        def leave(place: Host) -> None:
            place.vms.discard(vm.id)
            for device in place.devices:
                device["VMID"] = "-1" if device["VMID"] == str(vm.id) else device["VMID"]

        def revert() -> None:
            leave(host)
            vm.history.append(source)
            for entry, before in devices:
                entry.update(before)

        def work() -> None:
            try:
                self.stop_domain(vm, source, "shutdown" if power_off else "save")
            except Failure:
                revert()
                return self.finish(vm, Lcm.SAVE_MIGRATE, Lcm.RUNNING)
            leave(source)
            self.enter(vm, Lcm.PROLOG_MIGRATE)
            drivers.move_files(vm, source)
            self.boot(vm, Lcm.BOOT if power_off else Lcm.BOOT_MIGRATE)

        def move_live() -> None:
            try:
                network(vm, host, "pre")
                kvm(vm, source, "migrate", vm.deploy_id, host.name, source.name)
            except Failure:
                revert()
            else:
                for place, action in ((source, "clean"), (host, "post")):
                    with suppress(Failure):
                        network(vm, place, action)
                leave(source)
            self.finish(vm, Lcm.MIGRATE, Lcm.RUNNING)

        if live:
            self.enter(vm, Lcm.MIGRATE)
            self.later(move_live)
        elif condition == "RUNNING":
            self.enter(vm, Lcm.SAVE_MIGRATE)
            self.later(work)
        elif condition == "UNKNOWN":
            leave(source)
            self.boot(vm, Lcm.BOOT)
        else:
            leave(source)
            self.enter(vm, State.POWEROFF)

    def pause_for(self, vm: Vm, step: Lcm, action: Callable[[], None] = lambda: None) -> None:
        """A step that leaves the domain running."""
        def work() -> None:
            with suppress(Failure):
                action()
            self.finish(vm, step, Lcm.RUNNING)

        require(vm, "RUNNING")
        self.enter(vm, step)
        self.later(work)

    def hot_plug(self, vm: Vm, nic: Vector, attach: bool, drop: Callable[[], None]) -> None:
        """Both ways look alike in the VM.  A failed attach calls no clean."""
        def work() -> None:
            stdin = drivers.hostdev_xml(nic) if "ADDRESS" in nic else ""
            try:
                if attach:
                    network(vm, vm.host, "pre")
                elif "MAC" not in nic:
                    raise Failure()
                kvm(vm, vm.host, "attach_nic" if attach else "detach_nic", vm.deploy_id, stdin=stdin)
                network(vm, vm.host, "post" if attach else "clean")
                keep = attach
            except Failure:
                keep = not attach
            del nic["ATTACH"]
            if not keep:
                drop()
            self.finish(vm, Lcm.HOTPLUG_NIC, Lcm.RUNNING)

        nic["ATTACH"] = "YES"
        self.enter(vm, Lcm.HOTPLUG_NIC)
        self.later(work)
