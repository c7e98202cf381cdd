"""Stands in for systemctl: it runs the lines of a real unit file, without dependencies and without restarts."""
import configparser
import shlex
import subprocess
import sys
import xmlrpc.client
from pathlib import Path

from lab import faults
from lab.layout import ENDPOINT
from lab.node import USERS, Process

VERBS = ("start", "stop", "restart", "enable", "disable", "is-active", "is-enabled", "status")


class Unit:
    def __init__(self, name: str) -> None:
        self.name = name
        self.file = Path("/usr/lib/systemd/system") / name
        self.link = Path("/etc/systemd/system/multi-user.target.wants") / name
        self.journal = Path("/run") / f"{name}.journal"
        self.pid_file = Path("/run") / f"{name}.pid"
        # A unit of Type=oneshot is active while this exists.
        self.started = Path("/run") / f"{name}.started"
        self.lines = configparser.ConfigParser()
        if not self.lines.read(self.file):
            sys.exit(f"Unit {name} not found.")
        self.is_oneshot = self.lines["Service"].get("Type") == "oneshot"

    def spawn(self, key: str) -> "subprocess.Popen[bytes]":
        uid, home = USERS[self.lines["Service"]["User"]]
        with self.journal.open("a") as log:
            return subprocess.Popen(["setpriv", f"--reuid={uid}", f"--regid={uid}", "--init-groups",
                                     "env", f"HOME={home}", *shlex.split(self.lines["Service"][key])],
                                    stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def is_active(self) -> bool:
        return self.started.exists() or bool(Process.find(self.pid_file))

    def prepare(self) -> None:
        """Only a line that runs as root, and whose failure does not count."""
        if line := self.lines["Service"].get("ExecStartPre"):
            assert line.startswith("-+")
            with self.journal.open("a") as log:
                subprocess.run(shlex.split(line[2:]), stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def start(self) -> int:
        self.prepare()
        if self.is_oneshot:
            status = self.spawn("ExecStart").wait()
            if status == 0:
                self.started.touch()
            return status
        if not self.is_active():
            Process.record(self.pid_file, self.spawn("ExecStart").pid)
        return 0

    def stop(self) -> int:
        if self.is_oneshot:
            self.started.unlink(missing_ok=True)
            return self.spawn("ExecStop").wait()
        if process := Process.find(self.pid_file):
            process.terminate()
            process.wait(float(self.lines["Service"].get("TimeoutStopSec", "90")))
        return 0

    def control(self, verb: str, now: bool) -> int:
        enabled = "enabled" if self.link.is_symlink() else "disabled"
        active = "active" if self.is_active() else "inactive"
        match verb:
            case "start":
                return self.start()
            case "stop":
                return self.stop()
            case "restart":
                return self.stop() or self.start()
            case "enable":
                if not self.link.is_symlink():
                    self.link.parent.mkdir(parents=True, exist_ok=True)
                    self.link.symlink_to(self.file)
                    print(f"Created symlink {self.link} → {self.file}.", file=sys.stderr)
                return self.start() if now else 0
            case "disable":
                self.link.unlink(missing_ok=True)
                return self.stop() if now else 0
            case "is-enabled":
                print(enabled)
                return 0 if enabled == "enabled" else 1
            case "is-active":
                print(active)
            case _:
                print(f"● {self.name} - {self.lines['Unit']['Description']}")
                print(f"Loaded: loaded ({self.file}; {enabled}; preset: enabled)")
                if not self.is_oneshot:
                    print(f"Active: {active}")
                print(self.journal.read_text() if self.journal.exists() else "", end="")
        return 0 if active == "active" else 3


def main() -> None:
    try:
        match [word for word in sys.argv[1:] if not word.startswith("--")]:
            case ["is-system-running"]:
                print("stopping" if faults.get("hosts", "shutting-down") else "running")
            case ["restart", "opennebula"]:
                xmlrpc.client.ServerProxy(ENDPOINT).lab.restart()
            case [verb, name] if verb in VERBS:
                sys.exit(Unit(name.removesuffix(".service") + ".service").control(verb, "--now" in sys.argv))
            case _:
                sys.exit(f"In the lab: systemctl [--now] {' | '.join(VERBS)} UNIT")
    except PermissionError:
        sys.exit("Access denied; repeat this with sudo.")
