"""The commands behind './dev lab', and those that start something in a new lab or in the one that is up."""
import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn, Optional

from lab import demo, link_faults, playground, sandbox
from lab.cloud import Cloud
from lab.layout import LEAVES, SPINES
from lab.node import LabError, sh, wait_for
from lab.standins import guest_system

PID_FILE = sandbox.CHECKOUT / "build/lab.pid"
LOG_FILE = sandbox.CHECKOUT / "build/lab.log"
READY = "The lab is up."
# Everything in the lab dies with the first process of its PID namespace.
UNSHARE = ["unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--mount-proc", "--kill-child"]
SELF = [sys.executable, "-m", "lab"]
USAGE = """usage: ./dev lab up [--stock | --racks] [--ipv6] [--planes 2] | down
       ./dev lab shell | run CMD... | vm ID CMD... | switches [DIR] | switch NAME | leaves [LEAF]
       ./dev lab link SWITCH PORT FAULT [VALUE] | link HOST ibN FAULT [VALUE]"""


def up_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("./dev lab up", parents=[sandbox.pod_options()], allow_abbrev=False)
    kinds = parser.add_mutually_exclusive_group()
    for kind in ("--stock", "--racks", "--demo"):
        kinds.add_argument(kind, action="store_true")
    return parser


def running_pid() -> Optional[int]:
    try:
        pid = int(PID_FILE.read_text())
        return pid if b"lab\0init\0" in Path(f"/proc/{pid}/cmdline").read_bytes() else None
    except (OSError, ValueError):
        return None


def up(options: list[str]) -> None:
    telling = up_options().parse_args(options).demo
    if telling and running_pid():
        sys.exit("A lab is up already; end it with './dev lab down'.")
    if not running_pid():
        # The console's socket is made out here, where a browser can reach it.
        with LOG_FILE.open("w") as log, socket.create_server(("127.0.0.1", 0)) as console:
            lab = subprocess.Popen([*UNSHARE, *SELF, "init", "build/stage", *SELF, "serve", *options],
                                   stdin=console.fileno() if telling else subprocess.DEVNULL,
                                   stdout=log, stderr=log, start_new_session=True)
        PID_FILE.write_text(str(lab.pid))
        with LOG_FILE.open() as story:
            def is_up() -> bool:
                print(story.read().replace(f"{READY}\n", "") if telling else "", end="", flush=True)
                return lab.poll() is not None or READY in LOG_FILE.read_text()

            wait_for(is_up, "the lab", 600)
            is_up()
        if lab.poll() is not None:
            sys.exit(1 if telling else LOG_FILE.read_text())
    print(READY, "Go on with './dev lab shell', and end with './dev lab down'.")


def down() -> None:
    pid = running_pid()
    if pid:
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not running_pid(), "the lab to end")
    PID_FILE.unlink(missing_ok=True)


def entering(directory: Path) -> list[str]:
    pid = running_pid()
    if not pid:
        sys.exit("The lab is not up; run './dev lab up'.")
    init = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
    return ["nsenter", "--target", init, "--all", f"--wdns={directory}", *SELF]


def enter(*words: str) -> NoReturn:
    os.execvp("nsenter", [*entering(sandbox.CODE), *words])


def inside(words: list[str]) -> NoReturn:
    os.execvp("unshare", [*UNSHARE, *SELF, "init", *words])


def test(words: list[str]) -> NoReturn:
    """In the lab that is up, if that does its player no harm; else in a new one."""
    if running_pid():
        there = entering(sandbox.CHECKOUT)
        is_special = any(word.startswith(("--stock", "--qemu", "--ipv6", "--planes")) for word in words)
        obstacle = "these tests need another" if is_special else sh(*there, "why-not").stdout
        if not obstacle:
            print("Using the lab that is up.", flush=True)
            os.execvp("nsenter", [*there, "lend", *words])
        print(f"Leaving the lab that is up alone, since {obstacle}.", flush=True)
    inside(words)


def init(stage: str, command: list[str]) -> NoReturn:
    """Runs the command as the sandbox's first process does: reaping orphans until it ends."""
    sandbox.prepare(Path(stage).resolve(), command)
    signal.signal(signal.SIGINT, lambda *_: sys.exit(130))
    child = os.spawnvp(os.P_NOWAIT, command[0], command)
    while True:
        pid, status = os.wait()
        if pid == child:
            sys.exit(os.waitstatus_to_exitcode(status))


def serve(options: list[str]) -> None:
    if "--demo" in options:
        demo.main(socket.socket(fileno=os.dup(0)))
    else:
        playground.start("--stock" in options, "--racks" in options)
    print(READY, flush=True)
    while True:
        time.sleep(3600)


def type_on(names: list[str]) -> None:
    """The lines of standard input."""
    switches, text = Cloud().switches, sys.stdin.read()
    if unknown := set(names) - set(switches):
        sys.exit(f"There is no switch {unknown.pop()}; the lab has {', '.join(switches)}.")
    for name in names:
        try:
            switches[name].type(text)
        except LabError as error:
            sys.exit(f"A switch refuses those lines, and any switch before it has applied them.  {error}")


def configure_switches(directory: str) -> None:
    """The directory is on the front-end, where 'pod plan' has written it."""
    cloud = Cloud()
    try:
        for name in cloud.configure_switches(cloud.frontend.node.path(os.path.join("/var/lib/one", directory))):
            print(f"{name} has applied {directory}/switches/{name}.sh.")
    except (LabError, OSError) as error:
        sys.exit(f"Not all of the switches are configured.  {error}")


def in_guest(vm_id: str, command: list[str]) -> list[str]:
    for host in Cloud().hosts.values():
        if f"one-{vm_id}" in host.domains():
            return host.node.argv(guest_system.inside(f"one-{vm_id}", command))
    sys.exit(f"VM {vm_id} does not run; './dev lab run onevm list' shows its state.")


def within(words: list[str]) -> None:
    """What a player does to the lab that is up."""
    match words:
        case ["shell"]:
            within(["run", "bash", "-i"])
        case ["run", first, *rest]:
            os.execvp("nsenter", Cloud().frontend.node.argv([first, *rest], "oneadmin"))
        case ["vm", vm_id, first, *rest]:
            os.execvp("nsenter", in_guest(vm_id, [first, *rest]))
        case ["link", machine, port, *fault]:
            try:
                link_faults.plant(machine, port, fault)
            except LabError as error:
                sys.exit(str(error))
        case ["switches", directory]:
            configure_switches(directory)
        case ["switches"]:
            type_on([*LEAVES, *SPINES])
        case ["switch", name]:
            type_on([name])
        case ["leaves", *names]:
            type_on(names or LEAVES)
        case _:
            sys.exit(USAGE)


def main() -> None:
    match sys.argv[1:]:
        case ["up", *options]:
            up(options)
        case ["down"]:
            down()
        case ["shell" | "run" | "vm" | "link" | "switch" | "switches" | "leaves", *_]:
            enter("within", *sys.argv[1:])
        case ["within", *rest]:
            within(rest)
        case ["inside", *rest]:
            inside(rest)
        case ["test", *rest]:
            test(rest)
        case ["why-not"]:
            print(playground.why_not_for_tests(), end="")
        case ["lend", stage, *command]:
            sys.exit(playground.lend(Path(stage), command))
        case ["init", stage, *command]:
            init(stage, command)
        case ["serve", *options]:
            serve(options)
        case _:
            sys.exit(USAGE)


main()
