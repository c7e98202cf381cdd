"""Revisions and their asynchronous apply.

Faults: apply-delay (seconds), invalid, invalid-vrf (its name), warning, apply-fails (asks whether to ignore it),
apply-is-lost (reports success and changes no port), no-auto-save, and rival (a patch that an
administrator applies just after the next revision is cut).
"""
import copy
import json
import threading
import time
import traceback
from dataclasses import dataclass, field
from typing import Callable, Optional

from lab import faults
from lab.standins.nvue import accounts
from lab.standins.nvue.config import Schema, Tree

KEPT = 100
PROMPT_SECONDS = 20
DISK_SECONDS = 60
NO_DIFF = "config apply executed with no config diff"


@dataclass
class Revision:
    config: Tree
    state: str = "pending"
    message: str = ""
    transition: Tree = field(default_factory=lambda: {"issue": {}, "progress": ""})
    answers: Tree = field(default_factory=dict)

    def describe(self) -> Tree:
        return {"state": self.state, "transition": self.transition,
                **({"message": self.message} if self.message else {})}

    def enter(self, state: str, progress: str = "", code: str = "", message: str = "",
              severity: str = "error") -> None:
        issue = {"0": {"code": code, "message": message, "severity": severity}} if code else {}
        self.transition = {"issue": issue, "progress": progress}
        self.state = state


class Revisions:
    def __init__(self, leaf: str, release: str, config: Tree,
                 activate: Callable[[Tree], None]) -> None:
        self.leaf = leaf
        self.release = release
        self.schema = Schema(release)
        self.applied = config
        self.saved = self.saved_before = config
        self.saved_at = 0.0
        self.activate = activate
        self.all: dict[str, Revision] = {}
        self.last_id = 0
        self.applies = 0
        self.last_apply = 0
        self.turn = threading.Lock()
        self.guard = threading.Lock()

    def describe(self) -> Tree:
        applied = {"state": "applied", "last-apply": {"apply-id": f"rev_{self.last_apply}_apply_1"}}
        return {name: revision.describe() for name, revision in self.all.items()} | {"applied": applied}

    def set_applied(self, config: Tree) -> None:
        self.applied = config
        self.last_apply += 1

    def on_disk(self) -> Tree:
        """What a power cut leaves."""
        return self.saved if time.monotonic() - self.saved_at >= DISK_SECONDS else self.saved_before

    def save(self) -> None:
        self.saved_before, self.saved, self.saved_at = self.on_disk(), self.applied, time.monotonic()

    def create(self) -> str:
        with self.guard:
            self.last_id += 1
            name = str(self.last_id)
            self.all = dict([*self.all.items(), (name, Revision(copy.deepcopy(self.applied)))][-KEPT:])
        if rival := faults.get(self.leaf, "rival"):
            faults.turn_off(self.leaf, "rival")
            self.set_applied(self.schema.patched(self.applied, json.loads(rival)))
        return name

    def force(self, make: Callable[[], Tree], forget: bool = False) -> None:
        """Between two applies, and without a revision.  With 'forget', the others' are lost."""
        with self.turn:
            config = copy.deepcopy(make())
            if problem := self.schema.problem(config):
                raise ValueError(problem)
            self.activate(config)
            accounts.let_in(config)
            self.set_applied(config)
            self.saved = self.saved_before = config
            with self.guard:
                self.all = {} if forget else self.all

    def queue(self, revision: Revision) -> None:
        revision.enter("apply")
        threading.Thread(target=self.apply, args=[revision], daemon=True).start()

    def ask(self, revision: Revision) -> Optional[bool]:
        """Waits for the answer to the revision's state; None if nobody gives one."""
        question, deadline = revision.state, time.monotonic() + PROMPT_SECONDS
        while question not in revision.answers and time.monotonic() < deadline:
            time.sleep(0.02)
        answer = revision.answers.get(question)
        return None if answer is None else bool(answer == f"{question}_yes")

    def is_approved(self, revision: Revision) -> bool:
        problem = self.schema.problem(revision.config) or (
            faults.get(self.leaf, "invalid") and "qos: not valid") or (
            faults.get(self.leaf, "invalid-vrf") in revision.config["vrf"] and "vrf: not valid")
        if revision.config == self.applied:
            accounts.let_in(self.applied)
            revision.enter("invalid", NO_DIFF)
        elif problem:
            revision.enter("invalid", "Invalid config", "config_invalid",
                           f"Config invalid at {problem}")
        elif not faults.get(self.leaf, "warning"):
            return True
        else:
            revision.enter("ays", "Are you sure?", "files_changed", "The following files have been "
                           "changed since the last save: /etc/frr/frr.conf", "warning")
            answer = self.ask(revision)
            if answer:
                return True
            if answer is None:
                revision.enter("ays_fail", "Aborted apply after warnings", "client_timeout",
                               "Timeout while waiting for client response")
            else:
                revision.enter("ays_fail", "Declined apply after warnings")
        return False

    def reload(self, revision: Revision) -> bool:
        revision.enter("reloading")
        deadline = time.monotonic()
        while time.monotonic() < deadline + float(faults.get(self.leaf, "apply-delay") or 0):
            time.sleep(0.02)
        if faults.get(self.leaf, "apply-fails"):
            revision.enter("ignore_fail", "Failure during apply. Ignore?", "systemctl", "Unable to "
                           "reload-or-restart services (frr): Job for frr.service failed.")
            if not self.ask(revision):
                revision.state = "apply_fail"
                return False
        elif not faults.get(self.leaf, "apply-is-lost"):
            try:
                self.activate(revision.config)
                accounts.let_in(self.applied if accounts.needs_second_apply(self.release) else revision.config)
            except Exception as error:
                traceback.print_exc()
                revision.enter("apply_error", "Failure during apply", "datapath", str(error))
                return False
        return True

    def apply(self, revision: Revision) -> None:
        with self.turn:
            revision.enter("verifying")
            if all(revision is not other for other in self.all.values()) or not self.is_approved(revision):
                return
            self.applies += 1
            if self.reload(revision):
                # The worst case for a stale revision: its whole tree replaces the applied one.
                self.set_applied(copy.deepcopy(revision.config))
                if faults.get(self.leaf, "no-auto-save"):
                    revision.enter("applied")
                else:
                    self.save()
                    revision.enter("applied_and_saved")
