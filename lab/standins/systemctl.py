"""Stands in for systemctl: it runs the lines of a real unit file, without dependencies."""
import configparser
import shlex
import subprocess
import sys
import xmlrpc.client
from pathlib import Path

from lab import faults
from lab.layout import ENDPOINT
from lab.node import USERS


def control(verb: str, name: str) -> int:
    file = Path("/usr/lib/systemd/system") / name
    journal = Path("/run") / f"{name}.journal"
    unit = configparser.ConfigParser()
    if not unit.read(file):
        sys.exit(f"Unit {name} not found.")
    if verb == "status":
        print(f"● {name} - {unit['Unit']['Description']}\nLoaded: loaded ({file}; disabled; preset: enabled)")
        print(journal.read_text(), end="")
        return 0
    uid = USERS[unit["Service"]["User"]][0]
    with journal.open("a") as log:
        return subprocess.run(["setpriv", f"--reuid={uid}", f"--regid={uid}", "--init-groups",
                               *shlex.split(unit["Service"][f"Exec{verb.title()}"])], stdout=log, stderr=log).returncode


def main() -> None:
    match [word for word in sys.argv[1:] if not word.startswith("--")]:
        case ["is-system-running"]:
            print("stopping" if faults.get("hosts", "shutting-down") else "running")
        case ["restart", "opennebula"]:
            xmlrpc.client.ServerProxy(ENDPOINT).lab.restart()
        case ["start" | "stop" | "status" as verb, name]:
            sys.exit(control(verb, name.removesuffix(".service") + ".service"))
        case _:
            sys.exit("In the lab: systemctl start | stop | status UNIT")
